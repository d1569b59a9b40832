"""Builds C for the ATmega328P of an Arduino Uno, and runs it in simavr."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

_MAIN = r"""
#include <avr/io.h>
#include <avr/interrupt.h>
#include <avr/sleep.h>
static const int32_t rows[][M_COLUMNS] PROGMEM = {%s};
static void send(char letter) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = letter; }
int main(void)
{
    UCSR0B = _BV(TXEN0);
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i++) {
        int32_t readings[M_COLUMNS];
        memcpy_P(readings, rows[i], sizeof readings);
        const uint32_t answer = (uint32_t)m_predict_raw(readings);
        send('=');
        for (int bit = 30; bit >= 0; bit -= 3) send('0' + (answer >> bit & 7));
        send('\n');
    }
    cli();
    sleep_mode(); /* which ends the simulation */
}
"""


class Run(NamedTuple):
    """The bytes of RAM that variables take, and each row's result."""

    static_ram: int
    results: np.ndarray


def run_on_uno(source, readings, *flags):
    """Call `m_predict_raw` on each row. The linker knows the chip's 32 KB of flash and 2 of RAM."""
    rows = ", ".join(f"{{{', '.join(f'{x}LL' for x in row)}}}" for row in readings.tolist())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.c").write_text(source)
        Path(folder, "main.c").write_text('#include "m.c"\n' + _MAIN % rows)
        build = ["avr-gcc", "-mmcu=atmega328p", "-std=gnu99", "-Os"]
        subprocess.run([*build, *flags, "-fsyntax-only", "m.c"], cwd=folder, check=True)
        subprocess.run([*build, "main.c", "-o", "m.elf"], cwd=folder, check=True)
        sizes = subprocess.check_output(["avr-size", "m.elf"], cwd=folder).split()
        simulate = ["simavr", "-m", "atmega328p", "-f", "16000000", "m.elf"]
        done = subprocess.run(simulate, cwd=folder, capture_output=True, check=True, timeout=60)
    answers = [int(word, 8) for word in re.findall(rb"=([0-7]{11})", done.stdout + done.stderr)]
    _, data, zeroed = map(int, sizes[6:9])
    return Run(data + zeroed, np.array(answers, np.uint32).view(np.int32))
