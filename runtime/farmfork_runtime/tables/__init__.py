"""Reading the tables that people and loggers save: any table in `table`, a time series in `logs`."""
