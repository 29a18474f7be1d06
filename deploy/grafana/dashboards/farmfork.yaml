{
  "apiVersion": 1,
  "providers": [
    {
      "name": "farmfork",
      "type": "file",
      "folder": "farmfork",
      "folderUid": "farmfork",
      "options": {
        "path": "/etc/grafana/provisioning/dashboards/farmfork"
      }
    }
  ]
}
