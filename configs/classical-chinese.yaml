# The long-sentence experiment for Chinese readers: the Records of the Grand Historian (史记), from Classical
# into modern Chinese. The pairs are NiuTrans', under the MIT licence. In the working directory, run:
# git clone --depth 1 https://github.com/NiuTrans/Classical-Modern
# mtattn compare --config classical-chinese --attention none,additive
data:
  source_lang: lzh
  target_lang: zh
  train:
    source: Classical-Modern/双语数据/史记/*/*/source.txt
    target: Classical-Modern/双语数据/史记/*/*/target.txt
model:
  encoder_size: 96
  decoder_size: 128
  attention_size: 64
  dropout: 0
training:
  max_epochs: 3
  curriculum: 600
  batch_tokens: 1000
  learning_rate: 1e-2
  weight_decay: 0.15
  checkpoint_every: 1000
