"""Where the cloud keeps records, blobs and time series: embedded, or on MongoDB and InfluxDB."""
