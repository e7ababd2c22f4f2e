"""Train any network of the zoo from a YAML file, with Lightning's own command line.

pip install "jsonargparse[signatures]>=4.39,<5"
bcus phantom --out scans
python examples/lightning_cli.py --config examples/lightning_cli.yaml --data.data scans

The model is saved in the trainer's log folder. `--print_config` lists every setting.
"""

from pathlib import Path

from lightning.pytorch.cli import LightningCLI

import bcus_zoo as bz

# Lightning starts this file again for each further device.
if __name__ == "__main__":
    cli = LightningCLI(bz.UltrasoundModule, bz.UltrasoundDataModule, subclass_mode_model=True, run=False)
    trainer, data = cli.trainer, cli.datamodule
    trainer.fit(cli.model, data)

    folder = Path(trainer.log_dir, "model")
    if trainer.is_global_zero:
        model = type(cli.model).load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
        model.calibrate(data).save(folder)
        print(bz.evaluate(model.predict(data.split.test)))
