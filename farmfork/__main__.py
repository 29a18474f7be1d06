from farmfork.cli import main

main()
