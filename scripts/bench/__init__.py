"""The benchmark: .venv/bin/python -m scripts.bench [NAME...]"""
