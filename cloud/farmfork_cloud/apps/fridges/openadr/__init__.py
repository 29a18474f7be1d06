"""An OpenADR 3 VEN: polls a VTN for events, turns them into sheds, and sends the reports that they ask for.

An event (messages.py) is laid out in time (timeline.py), sized in kW (claims.py), weighed against other
events (priorities.py) and booked as sheds (bookings.py). Everything is worked out afresh from the stored
events each time, so a restart or a VTN outage needs no path of its own.
"""
