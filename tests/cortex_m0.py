"""Builds C for a Cortex-M0, and runs it in the Unicorn emulator."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_MCLASS, UC_MODE_THUMB, Uc, arm_const

FLAGS = "-mcpu=cortex-m0 -mthumb -Os -ffunction-sections -fdata-sections -nostartfiles"
_FLASH, _RAM, _ROW, _ROOM = 0x10000, 0x20000000, 0x20080000, 0x100000
_STOP = _FLASH + _ROOM - 16


class Run(NamedTuple):
    """The bytes of flash and of stack, and each row's result and count of instructions."""

    flash: int
    stack: int
    results: np.ndarray
    instructions: np.ndarray


def link(source, entry, *flags):
    """Return the code with its constants, and the data: all that the entry needs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.c").write_text(source)
        layout = (
            f"SECTIONS {{ .text {_FLASH} : {{ *(.text.{entry}) *(.text*) *(.rodata*) }} "
            f".data {_RAM} : {{ *(.data*) }} .bss : {{ *(.bss*) }} /DISCARD/ : {{ *(.ARM.ex*) }} }}"
        )
        Path(folder, "m.ld").write_text(layout)
        linking = f"-T m.ld -Wl,--gc-sections -Wl,-e,{entry} m.c -o m.elf"
        steps = [["arm-none-eabi-gcc", *FLAGS.split(), *linking.split(), *flags]]
        steps += [
            ["arm-none-eabi-objcopy", "-Obinary", f"-j.{s}", "m.elf", s] for s in ("text", "data")
        ]
        for step in steps:
            subprocess.run(step, cwd=folder, check=True)
        return tuple(Path(folder, part).read_bytes() for part in ("text", "data"))


def run_on_m0(source, entry, rows, *flags):
    """Call `int entry(row)` on each row. The flash counts any library routine that it calls."""
    text, data = link(source, entry, *flags)
    chip = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
    chip.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
    for start, content in ((_FLASH, text), (_RAM, data)):
        chip.mem_map(start, _ROOM)
        chip.mem_write(start, content)
    top = _RAM + _ROOM
    results, counts, deepest = [], [], top

    def count(*_):
        nonlocal deepest
        counts[-1] += 1
        if len(counts) <= 3:  # the frames have one size, so a few rows show them
            deepest = min(deepest, chip.reg_read(arm_const.UC_ARM_REG_SP))

    chip.hook_add(UC_HOOK_CODE, count)
    for row in rows:
        counts.append(0)
        chip.mem_write(_ROW, row.tobytes())
        chip.reg_write(arm_const.UC_ARM_REG_R0, _ROW)
        chip.reg_write(arm_const.UC_ARM_REG_SP, top)
        chip.reg_write(arm_const.UC_ARM_REG_LR, _STOP | 1)
        chip.emu_start(_FLASH | 1, _STOP)
        results.append(chip.reg_read(arm_const.UC_ARM_REG_R0))
    signed = np.array(results, np.uint32).view(np.int32)
    return Run(len(text) + len(data), top - deepest, signed, np.array(counts))
