// eider_live(handle, file_index, file_row_number) is false for a deleted row.
//
// It runs for every vector of a scan, so it is in C: a call into Go wakes Go's scheduler, which
// takes a core from DuckDB and costs more than the test itself. Go is called once for each thread.

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "_cgo_export.h"

void *duckdb_data_chunk_get_vector(void *chunk, uint64_t column);
uint64_t duckdb_data_chunk_get_size(void *chunk);
void *duckdb_vector_get_data(void *vector);
void *duckdb_scalar_function_get_state(void *info);
void duckdb_scalar_function_set_error(void *info, const char *message);
void duckdb_scalar_function_set_init(void *function, void (*init)(void *));
void duckdb_scalar_function_set_function(void *function, void (*run)(void *, void *, void *));
void duckdb_scalar_function_init_set_state(void *info, void *state, void (*destroy)(void *));

// A thread's view of a deadRows, which stays pinned until the cell is freed.
typedef struct {
	uint64_t *words;
	void *cell;
} state;

static void finish(void *pointer) {
	state *s = pointer;
	if (s && s->cell) {
		eiderFreeCell(s->cell);
	}
	free(s);
}

static void start(void *info) { duckdb_scalar_function_init_set_state(info, calloc(1, sizeof(state)), finish); }

static uint64_t *column(void *chunk, uint64_t number) { return duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, number)); }

static void run(void *info, void *input, void *output) {
	uint64_t rows = duckdb_data_chunk_get_size(input);
	state *s = duckdb_scalar_function_get_state(info);
	if (rows == 0) {
		return;
	}
	if (s && !s->words) {
		s->cell = eiderPinDeadRows(column(input, 0)[0], &s->words);
	}
	const uint64_t *words = s ? s->words : NULL, *files = column(input, 1), *positions = column(input, 2);
	bool *live = duckdb_vector_get_data(output);
	for (uint64_t i = 0; i < rows;) {
		uint64_t file = files[i];
		if (!words || file >= words[0] - 1) {
			duckdb_scalar_function_set_error(info, "this function is for eider's own use");
			return;
		}
		const uint64_t *bits = words + words[file], length = words[file + 1] - words[file];
		for (; i < rows && files[i] == file; i++) {
			uint64_t word = positions[i] / 64;
			live[i] = word >= length || !(bits[word] >> (positions[i] % 64) & 1);
		}
	}
}

void eiderDefineLive(void *function) {
	duckdb_scalar_function_set_init(function, start);
	duckdb_scalar_function_set_function(function, run);
}
