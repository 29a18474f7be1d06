from farmfork.cli.common import group

app = group()
