{
  "apiVersion": 1,
  "datasources": [
    {
      "uid": "farmfork",
      "name": "farmfork",
      "type": "influxdb",
      "access": "proxy",
      "url": "$FARMFORK_INFLUXDB_URL",
      "basicAuth": true,
      "basicAuthUser": "$FARMFORK_INFLUXDB_USERNAME",
      "secureJsonData": {
        "basicAuthPassword": "$FARMFORK_INFLUXDB_PASSWORD"
      },
      "jsonData": {
        "version": "InfluxQL",
        "dbName": "$FARMFORK_INFLUXDB_DATABASE",
        "httpMode": "POST",
        "timeInterval": "60s"
      }
    }
  ]
}
