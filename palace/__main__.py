from palace.cli.entry import main

main()
