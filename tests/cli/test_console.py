import os
import subprocess
import sys


def test_a_letter_that_the_output_cannot_encode_does_not_fail_the_command(tmp_path):
    """Windows writes redirected output in the system's code page."""
    command = [sys.executable, "-m", "bcus_zoo", "phantom", "--patients", "1", "--out", tmp_path / "Wrocław"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"Wroc\u0142aw" in printed
