// Translates the lines of standard input with a bundle loaded into this process.
//
//   translate BUNDLE [OP_LIBRARY...]
//
// A bundle exported with --portable needs no op library. The default bundle needs
// tensorflow-text's _sentencepiece_tokenizer.so. See docs/c-go-javascript.md for building.
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

enum { BATCH_ROWS = 256 };
// A signature's outputs are numbered in the alphabetical order of their names.
enum { SCORE_OUTPUT, STATUS_OUTPUT, TRANSLATION_OUTPUT };

typedef struct {
  TF_Graph *graph;
  TF_Session *session;
  TF_Output text, results[2];  // status, translation
} Translator;

static void fail(const char *message) {
  fprintf(stderr, "translate: %s\n", message);
  exit(1);
}

static void check(const TF_Status *status) {
  if (TF_GetCode(status) != TF_OK) fail(TF_Message(status));
}

static Translator load(const char *bundle, TF_Status *status) {
  // A ConfigProto with intra_op_parallelism_threads set: the graph spreads the work itself.
  const unsigned char config[] = {0x10, 1};
  const char *tag = "serve";
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, config, sizeof config, status);
  check(status);
  TF_Graph *graph = TF_NewGraph();
  TF_Session *session =
      TF_LoadSessionFromSavedModel(options, NULL, bundle, &tag, 1, graph, NULL, status);
  check(status);
  TF_DeleteSessionOptions(options);

  // An input is named SIGNATURE_INPUT, and the one op that reads it gives the outputs.
  TF_Output text = {TF_GraphOperationByName(graph, "serving_default_text"), 0};
  TF_Input call;
  if (!text.oper || TF_OperationOutputConsumers(text, &call, 1) != 1)
    fail("this SavedModel is not a translation bundle");
  return (Translator){
      graph, session, text, {{call.oper, STATUS_OUTPUT}, {call.oper, TRANSLATION_OUTPUT}}};
}

// Fills `rows` with up to BATCH_ROWS lines, and says how many.
static int64_t read_lines(TF_TString *rows) {
  char *line = NULL;
  size_t capacity = 0;
  ssize_t length;
  int64_t count = 0;
  while (count < BATCH_ROWS && (length = getline(&line, &capacity, stdin)) >= 0) {
    if (length > 0 && line[length - 1] == '\n') length--;
    if (length > 0 && line[length - 1] == '\r') length--;
    TF_StringInit(&rows[count]);
    TF_StringCopy(&rows[count++], line, length);
  }
  free(line);
  if (ferror(stdin)) fail("cannot read standard input");
  return count;
}

static void print_results(TF_Tensor **results, long first_line) {
  const TF_TString *statuses = TF_TensorData(results[0]), *texts = TF_TensorData(results[1]);
  for (long row = 0; row < TF_Dim(results[0], 0); row++) {
    const char *status = TF_StringGetDataPointer(&statuses[row]);
    int size = TF_StringGetSize(&statuses[row]);
    if (size != 2 || memcmp(status, "ok", 2) != 0)
      fprintf(stderr, "line %ld: %.*s\n", first_line + row, size, status);
    fwrite(TF_StringGetDataPointer(&texts[row]), 1, TF_StringGetSize(&texts[row]), stdout);
    putchar('\n');
  }
  if (fflush(stdout) != 0) fail("cannot write standard output");
}

static void translate_input(const Translator *translator, TF_Status *status) {
  TF_TString rows[BATCH_ROWS];
  int64_t count;
  for (long line = 1; (count = read_lines(rows)) > 0; line += count) {
    // The strings move into the tensor, and TF_DeleteTensor frees them.
    TF_Tensor *results[2], *text = TF_AllocateTensor(TF_STRING, &count, 1, count * sizeof *rows);
    memcpy(TF_TensorData(text), rows, count * sizeof *rows);
    TF_SessionRun(translator->session, NULL, &translator->text, &text, 1, translator->results,
                  results, 2, NULL, 0, NULL, status);
    check(status);
    print_results(results, line);
    TF_DeleteTensor(text);
    TF_DeleteTensor(results[0]);
    TF_DeleteTensor(results[1]);
  }
}

int main(int argc, char **argv) {
  if (argc < 2) fail("usage: translate BUNDLE [OP_LIBRARY...]");
  TF_Status *status = TF_NewStatus();
  for (int i = 2; i < argc; i++) {  // ops must be registered before the graph is read
    TF_LoadLibrary(argv[i], status);
    check(status);
  }
  Translator translator = load(argv[1], status);
  translate_input(&translator, status);
  TF_DeleteSession(translator.session, status);
  TF_DeleteGraph(translator.graph);
  TF_DeleteStatus(status);
  return 0;
}
