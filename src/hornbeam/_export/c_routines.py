"""The fixed parts of a C export. `$name` and `$NAME` stand for the prefix of its identifiers.

They restate native/src/model/route.hpp and native/src/model/answers.hpp, with every sum in the
same order, so that the answers have the same bits.
"""

PRELUDE = """\
#include <math.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "compile without -ffast-math and -ffinite-math-only: a missing value is a NaN"
#endif

/* A node's children are adjacent, and so are its splits: the primary, then the surrogates. */
struct ${name}_node {
  long first_child, n_children, fallback, first_split, n_splits;
};

/* `first` and `count` select a linear split's terms, or else levels. */
struct ${name}_split {
  enum { ${NAME}_CUT, ${NAME}_RANK, ${NAME}_LEVELS, ${NAME}_LINEAR } kind;
  int inversed;
  long feature, first, count;
  double threshold;
};

/* Sorted by key. `leads_to` is a branch, or the rank of an ordered level. */
struct ${name}_level {
  double key;
  long leads_to;
};

struct ${name}_term {
  long feature;
  double coefficient;
};

/* Sorted by feature, then by length, then by text. */
struct ${name}_word {
  long feature;
  size_t length;
  const char *text;
  long code;
};
"""

ROUTING = """\
double ${name}_code(long feature, const char *text, size_t length) {
  size_t low = 0, high = text ? sizeof ${name}_words / sizeof *${name}_words - 1 : 0;
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    const struct ${name}_word *word = &${name}_words[middle];
    const int order = word->feature != feature ? (word->feature < feature ? -1 : 1)
                      : word->length != length ? (word->length < length ? -1 : 1)
                                               : memcmp(word->text, text, length);
    if (order == 0) return (double)word->code;
    if (order < 0) low = middle + 1; else high = middle;
  }
  return (double)NAN;
}

static long ${name}_look_up(const struct ${name}_split *split, double key) {
  long low = split->first, high = low + split->count;
  while (low < high) {
    const long middle = low + (high - low) / 2;
    if (${name}_levels[middle].key == key) return ${name}_levels[middle].leads_to;
    if (${name}_levels[middle].key < key) low = middle + 1; else high = middle;
  }
  return -1;
}

/* The branch that the row takes, or -1 if the split cannot tell. */
static long ${name}_branch(const struct ${name}_split *split, const double *row) {
  double value = row[split->feature];
  if (split->kind == ${NAME}_LEVELS) return ${name}_look_up(split, value);
  if (split->kind == ${NAME}_RANK) {
    value = (double)${name}_look_up(split, value);
    if (value < 0) return -1;
  } else if (split->kind == ${NAME}_LINEAR) {
    value = 0;
    for (long i = split->first; i < split->first + split->count; ++i) {
      /* Here and below, volatile keeps a product from being fused with its sum. */
      volatile double product = ${name}_terms[i].coefficient * row[${name}_terms[i].feature];
      value += product;
    }
  }
  return isnan(value) ? -1 : (value > split->threshold) != split->inversed;
}

static long ${name}_decide(const struct ${name}_node *node, const double *row) {
  long branch = -1;
  for (long i = 0; i < node->n_splits && branch < 0; ++i)
    branch = ${name}_branch(&${name}_splits[node->first_split + i], row);
  return branch;
}

static long ${name}_leaf(long tree, const double *row) {
  long id = ${name}_roots[tree];
  while (${name}_nodes[id].n_children > 0) {
    const struct ${name}_node *node = &${name}_nodes[id];
    const long branch = ${name}_decide(node, row);
    id = node->first_child + (branch < 0 ? node->fallback : branch);
  }
  return id;
}

void ${name}_apply(const double *row, long *leaves) {
  for (long tree = 0; tree < ${NAME}_N_TREES; ++tree)
    leaves[tree] = ${name}_leaf(tree, row) - ${name}_roots[tree];
}
"""

REGRESSION = """\
double ${name}_predict(const double *row) { return ${name}_values[${name}_leaf(0, row)]; }
"""

ANSWER_TYPE = """\
struct ${name}_answer {
  int label;
  double confidence;
  double proba[${NAME}_N_CLASSES];
};
"""

FIRST_OF_LARGEST = """\
static int ${name}_first_of_largest(const double *shares) {
  double largest = 0;
  int first = 0;
  for (int k = 0; k < ${NAME}_N_CLASSES; ++k)
    if (shares[k] > largest) largest = shares[k];
  while (first + 1 < ${NAME}_N_CLASSES && shares[first] < largest * (1 - 1e-9)) ++first;
  return first;
}
"""

WHOLE_ROWS = """\
static struct ${name}_answer ${name}_ask(long tree, const double *row) {
  return ${name}_answers[${name}_leaf(tree, row)];
}
"""

LIKELIEST_CLASS = """\
static void ${name}_choose(struct ${name}_answer *answer) {
  answer->label = ${name}_first_of_largest(answer->proba);
  answer->confidence = answer->proba[answer->label];
}
"""

CHEAPEST_CLASS = """\
static void ${name}_choose(struct ${name}_answer *answer) {
  double least = 0, total = 0, own = 0;
  for (int label = 0; label < ${NAME}_N_CLASSES; ++label) {
    volatile double weighed = answer->proba[label] * ${name}_misclassification_costs[label];
    double risk = 0;
    for (int truth = 0; truth < ${NAME}_N_CLASSES; ++truth) {
      volatile double cost = answer->proba[truth] * ${name}_costs[truth][label];
      risk += cost;
    }
    if (label == 0 || risk < least * (1 - 1e-9)) {
      answer->label = label;
      least = risk;
      own = weighed;
    }
    total += weighed;
  }
  answer->confidence = total > 0 && total < HUGE_VAL ? own / total : 1;
}
"""

DIVIDED_ROWS = """\
/* A row that no split can place goes down every branch, the last first, and the answers mix. */
static struct ${name}_answer ${name}_ask(long tree, const double *row) {
  struct { long first_child, untried; double weight; } forks[${NAME}_DEPTH + 1];
  struct ${name}_answer mixture = {0, 0, {0}};
  long id = ${name}_roots[tree], last = id, n_forks = 0, n_leaves = 0;
  double weight = 1;
  while (weight > 0) {
    const struct ${name}_node *node = &${name}_nodes[id];
    const long branch = ${name}_decide(node, row);
    if (branch >= 0) {
      id = node->first_child + branch;
      continue;
    }
    if (node->n_children > 0) {
      forks[n_forks].first_child = node->first_child;
      forks[n_forks].untried = node->n_children;
      forks[n_forks++].weight = weight;
    } else {
      for (int k = 0; k < ${NAME}_N_CLASSES; ++k) {
        volatile double part = weight * ${name}_answers[id].proba[k];
        mixture.proba[k] += part;
      }
      last = id;
      ++n_leaves;
    }
    weight = 0;
    while (weight == 0 && n_forks > 0) {
      id = forks[n_forks - 1].first_child + --forks[n_forks - 1].untried;
      weight = forks[n_forks - 1].weight * ${name}_shares[id];
      if (forks[n_forks - 1].untried == 0) --n_forks;
    }
  }
  if (n_leaves <= 1) return ${name}_answers[last];
  ${name}_choose(&mixture);
  return mixture;
}
"""

ONE_TREE = """\
static struct ${name}_answer ${name}_classify(const double *row) { return ${name}_ask(0, row); }
"""

VOTING = """\
static struct ${name}_answer ${name}_classify(const double *row) {
  struct ${name}_answer votes = {0, 0, {0}};
  double total = 0;
  for (long tree = 0; tree < ${NAME}_N_TREES; ++tree) {
    const struct ${name}_answer vote = ${name}_ask(tree, row);
    votes.proba[vote.label] += vote.confidence;
  }
  for (int k = 0; k < ${NAME}_N_CLASSES; ++k) total += votes.proba[k];
  for (int k = 0; k < ${NAME}_N_CLASSES; ++k)
    votes.proba[k] = total > 0 ? votes.proba[k] / total : 1.0 / ${NAME}_N_CLASSES;
  votes.label = ${name}_first_of_largest(votes.proba);
  return votes;
}
"""

CLASSIFICATION = """\
int ${name}_predict_class(const double *row) { return ${name}_classify(row).label; }

${name}_label ${name}_predict(const double *row) {
  return ${name}_classes[${name}_predict_class(row)];
}

void ${name}_predict_proba(const double *row, double *proba) {
  const struct ${name}_answer answer = ${name}_classify(row);
  memcpy(proba, answer.proba, sizeof answer.proba);
}
"""
