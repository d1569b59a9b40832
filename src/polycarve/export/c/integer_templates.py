"""The fixed text of integer C. `Constants.fill` puts in the prefix and the parts.

A part such as `$(cut_low)` reads that field of the table's record number `i`.
"""

DECLARATIONS = """
/* A row holds $M_COLUMNS inputs, at the positions $M_COL_*. A category is one of its $M_LEVEL_*
 * constants, or $M_UNSEEN. A number x is round(x * 2^SHIFT) - ZERO, clamped by $M_CLAMP; for a
 * whole x of up to 32 bits, $M_INPUT_* does that. Unused columns may hold anything. */
#define $M_MISSING (-32767 - 1)
#define $M_RAW_MISSING (-2147483647L - 1)
#define $M_CLAMP(q) ((int16_t)((q) > 32767 ? 32767 : (q) < $(lowest) ? $(lowest) : (q)))
?scores #define $M_POINT_SHIFT ($(point_shift))
$(scaling)

?classes /* The class, from 0. */
?number /* The predicted number, times 2^$M_POINT_SHIFT. */
?required /* It is $(no_answer) if a cell that has no stand-in is missing. */
$(answer) $m_predict(const int16_t *row);
?ordered /* The printed number of the deciding rule, or 0 for "otherwise". */
?ordered int $m_rule(const int16_t *row);
?raw
?raw /* The same answer for $M_COLUMNS whole readings in the columns' own units. */
?raw $(answer) $m_predict_raw(const int32_t *readings);
?raw /* Turns such readings into a row. */
?raw void $m_scale(const int32_t *readings, int16_t *row);

#ifdef $M_EXTRAS /* These cost flash, so they are built only if this is defined. */
/* Scales a row of doubles, with NaN for missing. */
void $m_encode(const double *values, int16_t *row);
?classes /* Writes $M_CLASSES probabilities, in 65,535ths. */
?classes void $m_predict_proba(const int16_t *row, uint16_t *probabilities);
?odds /* Writes the points of $M_CLASSES classes, times 2^$M_POINT_SHIFT. */
?odds void $m_points(const int16_t *row, int32_t *points);
?vote /* Writes $M_RULES flags: fired[0] is 1 if rule 1 fired. */
?vote void $m_rules(const int16_t *row, unsigned char *fired);
?classes $(labels)
#endif
"""

FLASH = """
#ifdef __AVR__ /* its flash is another address space, and plain constants are copied to RAM */
#include <avr/pgmspace.h>
#define $M_FLASH PROGMEM
#define $M_READ(type, item) ((type)(sizeof(type) == 1 ? pgm_read_byte(&(item)) \\
    : sizeof(type) == 2 ? pgm_read_word(&(item)) : pgm_read_dword(&(item))))
#else
#define $M_FLASH
#define $M_READ(type, item) (item)
#endif
"""

MAIN = """
?term /* Adds `count` weights times slots to `sum`. */
?term #ifdef __GNUC__
?term __attribute__((noinline)) /* on its own, the loop has enough registers */
?term #endif
?term static int32_t $m_sum(const uint16_t *slots, int32_t sum, unsigned i, unsigned count)
?term {
?term     const unsigned end = i + count;
?term     if (count) do sum += (int32_t)$(term_weight)
?term         * slots[$(term_slot)];
?term     while (++i != end);
?term     return sum;
?term }
?term
/* Fills the slots, which are the 16-bit operands of the sums, and then takes the steps.
 * Each step names the next. Returns how far past the last step the walk ends. */
static int $m_walk(const int16_t *row, int32_t *points, unsigned char *fired)
{
    unsigned step = $(start);
?slots     uint16_t slots[$(slots)];
    (void)row, (void)points, (void)fired;
?scores     for (int k = 0; k < $M_OUTPUTS; k++)
?scores         ((volatile int32_t *)points)[k] = 0; /* so that no compiler calls memset */
?amount     for (unsigned i = 0; i < $(amount_records); i++) { /* amounts, within their limits */
?amount         int cell = row[$(amount_column)];
?amount         if (cell < $(amount_floor)) {
?amount             slots[i] = (uint16_t)$(amount_fill);
?amount             continue;
?amount         }
?amount         const int low = (int)$(amount_low);
?amount         const int high = (int)$(amount_high);
?amount         cell = cell < low ? low : cell > high ? high : cell;
?amount         const unsigned along = ((unsigned)cell - (unsigned)low) << $(amount_shift);
?amount         slots[i] = (uint16_t)(along + (unsigned)$(amount_lift));
?amount     }
?match     for (unsigned i = 0; i < $(match_records); i++) /* levels, missing cells and codes */
?match         slots[$(amount_records) + i] = (uint16_t)((unsigned)(row[$(match_column)]
?match             == $(match_code)) << 15);
?excess     for (unsigned i = 0; i < $(excess_records); i++) { /* how far a sum is above 0 */
?excess         const int32_t excess = $(excess_sum);
?excess         slots[$(first_excess) + i] = (uint16_t)(excess > 0 ? excess >> $(excess_shift) : 0);
?excess     }
?steps     while (step < $(end)) {
?cut         if (step < $(cut_end)) { /* the range wraps round, so that it can include missing */
?cut             const unsigned cell = (unsigned)row[$(cut_column)];
?cut             const unsigned along = (uint16_t)(cell - (unsigned)$(cut_low));
?cut             const unsigned span = (unsigned)$(cut_span);
?cut             step = (unsigned)(along <= span ? $(cut_yes)
?cut                 : $(cut_no));
?cut             continue;
?cut         }
?test         if (step < $(test_end)) {
?test             const int32_t sum = $(test_sum);
?test             step = (unsigned)(sum > 0 ? $(test_yes) : $(test_no));
?test             continue;
?test         }
?add         points[$(add_output)] += $(add_sum);
?fired #ifdef $M_EXTRAS
?fired         if (fired && $(add_rule)) fired[$(add_rule) - 1] = 1;
?fired #endif
?add         step = (unsigned)$(add_next);
?steps     }
    return (int)(step - $(end));
}

$(answer) $m_predict(const int16_t *row)
{
?required     if ($(lacks)) return $(no_answer);
?label     const int i = $m_walk(row, 0, 0);
?label     (void)i;
?label     return (int)$(rule_class);
?scores     int32_t points[$M_OUTPUTS];
?highest     int best = 0;
?scores     $m_walk(row, points, 0);
?value     return points[0];
?margin     return points[$(positive)] > $(cutoff)L ? $(positive) : $(negative);
?highest     for (int k = 1; k < $M_CLASSES; k++) if (points[k] > points[best]) best = k;
?highest     return best;
}
?ordered
?ordered int $m_rule(const int16_t *row)
?ordered {
?ordered     int32_t points[$M_OUTPUTS];
?ordered     return $m_walk(row, points, 0);
?ordered }
"""

RAW = """
void $m_scale(const int32_t *readings, int16_t *row)
{
    (void)readings, (void)row;
?reading     for (unsigned i = 0; i < $(reading_records); i++) {
?reading         const unsigned column = (unsigned)$(reading_column);
?reading         int32_t q = readings[column];
?reading         if (q == $M_RAW_MISSING) {
?reading             row[column] = $M_MISSING;
?reading             continue;
?reading         }
?rescaled         int up = $(reading_shift);
?rescaled         const int32_t origin = $(reading_origin);
?coarse         if (up < 0) { /* shift to the right, and round */
?coarse             q >>= -up - 1;
?coarse             q = (q >> 1) + (q & 1);
?coarse             up = 0;
?coarse         }
?rescaled         uint32_t gap = q < origin ? (uint32_t)origin - (uint32_t)q
?rescaled             : (uint32_t)q - (uint32_t)origin;
?rescaled         /* Anything past 17 bits is clamped anyway, and must not overflow. */
?rescaled         gap = gap > (uint32_t)1 << 17 >> up ? (uint32_t)1 << 17 : gap << up;
?rescaled         q = (q < origin ? -(int32_t)gap : (int32_t)gap) - $(reading_rest);
?reading         row[column] = $M_CLAMP(q);
?reading     }
?code     for (unsigned i = 0; i < $(code_records); i++)
?code         if (readings[$(code_column)] == $(code_reading)) row[$(code_column)] = $(code_input);
}

$(answer) $m_predict_raw(const int32_t *readings)
{
    int16_t row[$M_COLUMNS + 1];
    $m_scale(readings, row);
    return $m_predict(row);
}
"""

EXTRAS = """
?odds void $m_points(const int16_t *row, int32_t *points)
?odds {
?odds     $m_walk(row, points, 0);
?odds }
?odds
?vote void $m_rules(const int16_t *row, unsigned char *fired)
?vote {
?vote     int32_t points[$M_OUTPUTS];
?vote     for (int r = 0; r < $M_RULES; r++) fired[r] = 0;
?vote     $m_walk(row, points, fired);
?vote }
?vote
?classes void $m_predict_proba(const int16_t *row, uint16_t *probabilities)
?classes {
?label     int32_t i = (int32_t)$m_walk(row, 0, 0) * $M_CLASSES;
?label     for (int k = 0; k < $M_CLASSES; k++, i++) probabilities[k] = (uint16_t)$(rule_share);
?odds     int32_t points[$M_CLASSES];
?odds     int64_t logits[$M_CLASSES], most = 0;
?odds     uint32_t odds[$M_CLASSES];
?odds     uint64_t total = 0;
?odds     $m_points(row, points);
?odds     for (int k = 0; k < $M_CLASSES; k++) {
?odds         logits[k] = (int64_t)points[k] - $(class_handicap);
?odds         if (!k || logits[k] > most) most = logits[k];
?odds     }
?odds     for (int k = 0; k < $M_CLASSES; k++) { /* each bit of a class's lag cuts its odds */
?odds         int64_t lag = most - logits[k];
?odds         odds[k] = (uint32_t)$(class_prior);
?odds         for (int i = 0; lag; i++, lag /= 2)
?odds             if (lag % 2) odds[k] = (uint32_t)(odds[k] * (uint64_t)$(bit_decay) >> 30);
?odds         total += odds[k];
?odds     }
?odds     for (int k = 0; k < $M_CLASSES; k++)
?odds         probabilities[k] = (uint16_t)(((uint64_t)odds[k] * 65535 + total / 2) / total);
?classes }
?classes
typedef char $m_build_without_single_precision_constants[sizeof 0.1 == sizeof(double) ? 1 : -1];

/* Reads the bits of a missing value and stores each result, so that fast math changes nothing. */
static inline int16_t $m_input(const double *value, double gain, double zero)
{
    volatile union { double number; uint64_t wide; uint32_t narrow; } q;
    q.number = *value;
    if (sizeof(double) == 8 ? q.wide << 1 > 0xFFE0000000000000ull : q.narrow << 1 > 0xFF000000ul)
        return $M_MISSING;
    q.number = *value * gain - zero;
    q.number = q.number > 32767 ? 32767 : q.number < $(lowest) ? $(lowest) : q.number;
    return (int16_t)((int32_t)(q.number + 32768.5) - 32768);
}

void $m_encode(const double *values, int16_t *row)
{
    for (int j = 0; j < $M_COLUMNS; j++) row[j] = $m_input(values + j, 1.0, 0.0);
$(encode)}
"""
