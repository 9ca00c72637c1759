"""Saves one-step games to a log that other processes also save to.

Usage: save_games.py LOG_PATH PLAYER GAME_COUNT

The script prints a blank line when it is ready, and starts to play when it reads a line.
"""

import sys

import wumpus_markov as wm
from wumpus_markov.play.session import Session

log_path, player, game_count = sys.argv[1:]
session = Session(log_path, model=wm.MarkovModel(), player=player)
print(flush=True)
input()
for _ in range(int(game_count)):
    session.play_action("climb")
    session.start_next_game()
