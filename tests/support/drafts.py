"""What the tests of drafts share."""


def results(job):
    """What each of the model's calls gave back, in order."""
    return [message["content"] for message in job.requests[-1]["messages"] if message["role"] == "tool"]


def last(job):
    return results(job)[-1]


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def draft_folders(team):
    return sorted(team.home.glob("state/channels/*/drafts/*"))


def cards_shown(team, thread):
    return [card for card in team.cards(thread) if card.method == "chat.postMessage"]
