"""Wumpus World: boards, rules, games and agents."""
