# French spelling to its sounds. Each row of the files is a word, a tab, and its phones with spaces between.
# They are data/medium/fre_*.tsv of github.com/sigmorphon/2021-task1, from Wiktionary (CC BY-SA 3.0).
data:
  source_lang: fr
  target_lang: phones
  train: fre_train.tsv
  dev: fre_dev.tsv
  test: fre_test.tsv
  tokens: {source: characters, target: words}
  metric: exact
