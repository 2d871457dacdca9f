"""The instructions that a repository has for agents. They are reference, and grant nothing."""
