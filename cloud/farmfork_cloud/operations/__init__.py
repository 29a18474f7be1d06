"""What people can do. The API and the command line both call these; each checks the role and is audited."""
