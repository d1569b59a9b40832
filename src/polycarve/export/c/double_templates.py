"""The fixed text of C with doubles. `Constants.fill` puts in the prefix and the parts."""

DECLARATIONS = """
/* A row holds $M_COLUMNS finite doubles, at the positions $M_COL_*. Missing is NaN. A category
 * is one of its $M_LEVEL_* constants, or $M_UNSEEN. */
?required /* If a cell that has no stand-in is missing, a class or a rule is -1 and a number NaN. */

?number /* The predicted number. */
?number double $m_predict(const double *row);
?classes /* The class, from 0. */
?classes int $m_predict(const double *row);
?classes /* Writes $M_CLASSES probabilities. */
?classes void $m_predict_proba(const double *row, double *probabilities);
?odds /* Writes the points of $M_CLASSES classes: exactly, and rounded to whole numbers. */
?odds void $m_scores(const double *row, double *points);
?odds void $m_points(const double *row, long *points);
?ordered /* The printed number of the deciding rule, or 0 for "otherwise". */
?ordered int $m_rule(const double *row);
?vote /* Writes $M_RULES flags: fired[0] is 1 if rule 1 fired. */
?vote void $m_rules(const double *row, unsigned char *fired);
?levels /* What to put in a category's column for this UTF-8 text: a level, $M_UNSEEN or NaN. */
?levels double $m_level(int column, const char *text);
$(labels)
"""

BODY = """
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(_M_FP_FAST) \\
    || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Fast math reorders sums and drops NaN, which changes labels. Build this file without it."
#endif
#if defined(__clang__) && __clang_major__ >= 13 && defined(__x86_64__)
/* Clang has no macro for the parts of fast math, but refuses this pragma under them. */
#pragma float_control(except, on, push) /* Fast math changes labels. Build without it. */
#pragma float_control(pop)
#endif
#if DBL_MANT_DIG != 53 \\
    || (defined(FLT_EVAL_METHOD) && (FLT_EVAL_METHOD < 0 || FLT_EVAL_METHOD == 2))
#error "This needs 64-bit doubles. On x87 use -msse2 -mfpmath=sse; else export integer C."
#endif
typedef char $m_build_without_single_precision_constants[sizeof 0.1 == sizeof(double) ? 1 : -1];
#ifdef __GNUC__ /* not every model needs every helper and parameter */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif

/* Hides where a number came from, so that no compiler fuses or reorders the operations. */
static inline double $m_opaque(double x)
{
#if defined(__GNUC__) && defined(__SSE2_MATH__)
    __asm__("" : "+x"(x)); /* takes no instruction */
    return x;
#else
    volatile double stored = x;
    return stored;
#endif
}

static inline double $m_times(double a, double b) { return $m_opaque(a * b); }
static inline double $m_plus(double a, double b) { return $m_opaque(a + b); }
static inline double $m_nan(void) { return $m_opaque(0.0) / $m_opaque(0.0); }

/* Reads the bits, since a compiler may have been told that no number is NaN. */
static inline int $m_missing(double x)
{
    union { double number; unsigned long long bits; } cell;
    cell.number = $m_opaque(x);
    return cell.bits << 1 > 0xFFE0000000000000ull;
}

static inline int $m_is(double x, double code) { return !$m_missing(x) && x == code; }

/* e to the power x <= 0, without libm: x = rest - halvings * ln 2, and a series for the rest. */
static inline double $m_exp(double x)
{
    if (!(x > -700.0)) return 0.0;
    int halvings = (int)(0.5 - x * 1.4426950408889634);
    const double rest = x + halvings * 0.6931471803691238 + halvings * 1.9082149292705877e-10;
    double power = 1.0;
    for (int k = 13; k > 0; k--) power = 1.0 + power * rest / k;
    for (double half = 0.5; halvings; halvings /= 2, half *= half)
        if (halvings % 2) power *= half;
    return power;
}

$(functions)

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

static inline int $m_run(const double *row, double *points, unsigned char *fired)
{
    double x[$(inputs)];
    $m_read_inputs(row, x);
    const int rule = $m_decide(x, points, fired);
?required     if ($(lacks)) {
?required         for (int k = 0; k < $M_OUTPUTS; k++) points[k] = $m_nan();
?required         return -1;
?required     }
    return rule;
}

?number double $m_predict(const double *row)
?classes int $m_predict(const double *row)
{
    double points[$M_OUTPUTS];
    unsigned char fired[$(flags)];
?number     $m_run(row, points, fired);
?number     return points[0];
?classes     const int rule = $m_run(row, points, fired);
?classes     return rule < 0 ? -1 : $m_choose_class(rule, points);
}
?classes
?classes void $m_predict_proba(const double *row, double *probabilities)
?classes {
?classes     double points[$M_OUTPUTS];
?classes     unsigned char fired[$(flags)];
?classes     const int rule = $m_run(row, points, fired);
?classes     if (rule >= 0) $m_classify(rule, points, probabilities);
?classes     else for (int k = 0; k < $M_CLASSES; k++) probabilities[k] = $m_nan();
?classes }
?odds
?odds void $m_scores(const double *row, double *points)
?odds {
?odds     unsigned char fired[$(flags)];
?odds     $m_run(row, points, fired);
?odds }
?odds
?odds void $m_points(const double *row, long *points)
?odds {
?odds     double exact[$M_OUTPUTS];
?odds     $m_scores(row, exact);
?odds     for (int k = 0; k < $M_OUTPUTS; k++) {
?odds         const double shifted = exact[k] + (exact[k] < 0 ? -0.5 : 0.5);
?odds         const double most = (double)(LONG_MAX - 1024);
?odds         points[k] = shifted > most ? LONG_MAX : shifted > -most ? (long)shifted : LONG_MIN;
?odds     }
?odds }

?ordered int $m_rule(const double *row)
?vote void $m_rules(const double *row, unsigned char *fired)
{
    double points[$M_OUTPUTS];
?ordered     unsigned char fired[1];
?ordered     return $m_run(row, points, fired);
?vote     $m_run(row, points, fired);
}
?levels
?levels $(level_tables)
?levels
?levels /* A text is first sought as it is, and then without the spaces round it. */
?levels double $m_level(int column, const char *text)
?levels {
?levels     if (column < 0 || column >= $M_COLUMNS) return $M_UNSEEN;
?levels     for (int trims = 0; trims < 2; trims++) {
?levels         while (trims && *text == ' ') text++;
?levels         for (long at = $m_level_starts[column]; at < $m_level_starts[column + 1]; at++) {
?levels             const char *a = $m_level_texts[at], *b = text;
?levels             while (*a && *a == *b) a++, b++;
?levels             if (trims && b > text && b[-1] == ' ') continue;
?levels             while (trims && *b == ' ') b++;
?levels             if (*a || *b) continue;
?levels             return $m_level_codes[at] < 0 ? $m_nan() : (double)$m_level_codes[at];
?levels         }
?levels     }
?levels     return $M_UNSEEN;
?levels }
"""
