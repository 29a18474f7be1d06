from farmfork_cloud.console.frame import Extension

EXTENSION = Extension()
