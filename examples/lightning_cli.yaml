# Small enough to finish in seconds. For real scans take backbone: resnet18, pretrained: true,
# image_size: 224 and max_epochs: 12.
seed_everything: 0
model:
  class_path: bcus_zoo.BackboneClassifier
  init_args:
    classes: [benign, malignant]
    backbone: test_resnet
    pretrained: false
    image_size: 64
data:
  data: scans
  batch_size: 16
  balance: true
trainer:
  max_epochs: 2
  default_root_dir: runs/lightning-cli
  callbacks:
    - class_path: ModelCheckpoint
      init_args: { monitor: val_auc, mode: max }
