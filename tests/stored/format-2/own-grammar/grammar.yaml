source_lang: en
target_lang: de
features:
  gender: {m: 1, f: 1}
rules:
  Sentence:
    - <The.$gender> <Noun.$gender> sleeps. => <The> <Noun> schläft. @3
    - <The.$gender> <Size> <Noun.$gender> sleeps. => <The> <Size>e <Noun> schläft.
  The.m | The.f:
    - the => der | die
words:
  Size: [small => klein, big => groß]
  Noun.m: [dog => Hund]
  Noun.f: [cat => Katze, dairy cow => Milchkuh]
