"""Words that follow a command in a sentence. Some are also packages, so where they stand decides."""

import re


def word_set(text: str) -> frozenset[str]:
    """The words of a list that is written as text."""
    return frozenset(text.split())


_WORDS = """
    a about above across actually after afterwards again against ago ahead all almost alone along already also
    although always am an and another any anymore anything anyway anywhere are aren around as at away back be because
    been before behind being below besides best better between both but by can cannot could couldn did didn do does
    doesn doing don done down during each earlier either else enough etc even ever every everything everywhere except
    few fine first for forever from further had has hasn have he hence her here him his how however i if in inside
    instead into is isn it its itself just last later least less let lets like many may maybe me might more most much
    must my myself need needs neither never no none nor not nothing now of off often ok okay on once one only onto or
    other otherwise our out outside over overnight per perhaps please pls plus quite rather right same she should
    shouldn since so some somehow something sometimes somewhere soon still such than thanks that the their them then
    there therefore these they this those though through thus till to today together tomorrow tonight too twice under
    unless until up upon us versus very via vs was wasn way we well were what whatever when whenever where whereas
    whether which while who whose why will with within without won would wouldn yesterday yet you your yourself
    adds allows appears asks blocks break breaks brings broke broken came causes comes complains crash crashes
    creates depends dies does downloads drops ends errors exits fail fails fetches finds finishes fix fixes freezes
    gave get gets give gives go goes handles hang hangs happens helps hits hung ignores installs keeps kept leaves
    looks made make makes means picks prints produces pulls puts ran reads reports requires resolves returns run runs
    said say says seem seems sets shows skips solves stalls starts stops stuck succeed succeeds take takes tells threw
    throws times took tries updates use uses wants warns went work works writes
    ask cause complain complete completes continue create die download exit feel feels find finish give handle happen
    help ignore keep know leave look matter mean pick print produce pull put require return see show skip solve start
    stay stop suck sucks take tell think throw touch try want warn write mess nuke blow eat eats ate fell held lost
    left found built felt knew saw sent told wrote ready slower faster broken useless good bad great wrong flaky
    call calls command commands error failure failures instructions issue issues job line lines log logs output
    package packages problem problems script scripts slow speed stage step steps stuff thing things time
    lol btw fyi imo asap tho thx
"""
COMMON = word_set(_WORDS)
# After one of these the command is a noun, so the next word is more likely a verb than a package.
BEFORE_A_NOUN = word_set("""
    a an the my your our their his her its every each another plain fresh clean did does why whenever
""")
INFLECTED = re.compile(r"[a-z]{3,}(?:ed|ly|ing)")
PACKAGE_SHAPE = re.compile(r".*[-\d@=_.<>~\[/].*|py.+|.+(?:lib|js|py|sdk|api|cli|db|kit|utils|tools)")
SHELL_PROGRAMS = word_set("""
    cd pushd echo printf git gh grep rg cat ls man sed awk cp mv rm mkdir touch tee export source . sudo env timeout
    nohup apt apt-get apk brew yum dnf conda docker ssh sh bash zsh eval curl wget iwr irm xargs claude codex gemini
    cargo gem cmd corepack
""")
