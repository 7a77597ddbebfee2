from offline_trainer.cli import main

main()
