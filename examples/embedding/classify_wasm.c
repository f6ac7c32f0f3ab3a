/* A WebAssembly module around the header from to_c("model"). classify.mjs calls it. */

#include "model.h"

#define EXPORT(name) __attribute__((export_name(name)))

static double row[model_n_features];

EXPORT("row") double* row_address(void) { return row; }
EXPORT("features") int features(void) { return model_n_features; }
/* The label of `row`, or null if it is not finite. */
EXPORT("classify") const char* classify(void) { return model_label(model_predict(row)); }
