"""The door to Switch, which bridges its rooms to Discord, Teams and Mattermost."""
