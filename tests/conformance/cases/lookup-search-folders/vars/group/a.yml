of_play: 1
