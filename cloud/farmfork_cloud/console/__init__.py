"""The web console. Pages are data (`frame`, `blocks`), which one template draws and `downloads` turns into CSV."""
