from shmobster.cli import main

main()
