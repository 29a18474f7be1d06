"""Self-contained HTML pages, plots and CSV, for any application's reports."""
