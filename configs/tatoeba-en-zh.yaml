# English to Chinese everyday sentences, by the contributors to tatoeba.org (CC BY 2.0 France).
# Download cmn-eng.zip from https://www.manythings.org/anki/ and unpack cmn.txt into the working directory,
# or name it: mtattn train --config tatoeba-en-zh --set data.train=PATH/cmn.txt
data:
  source_lang: en
  target_lang: zh
  train: cmn.txt
model:
  dropout: 0.25
training:
  max_epochs: 12
