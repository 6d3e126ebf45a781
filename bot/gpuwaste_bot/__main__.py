from gpuwaste_bot.cli import main

main()
