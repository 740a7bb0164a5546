// Translates the lines of standard input with a bundle loaded into this process.
//
//	translate PORTABLE_BUNDLE
//
// It calls libtensorflow through cgo. See docs/c-go-javascript.md for building.
package main

/*
#cgo LDFLAGS: -ltensorflow -ltensorflow_framework
#include <stdlib.h>
#include "tensorflow/c/c_api.h"
*/
import "C"

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"unsafe"
)

const batchRows = 256

// A signature's outputs are numbered in the alphabetical order of their names.
const (
	scoreOutput = iota
	statusOutput
	translationOutput
)

// Translator lives as long as the process, and may be shared between goroutines.
type Translator struct {
	session *C.TF_Session
	text    C.TF_Output
	results [2]C.TF_Output // status, translation
}

// try gives a call its status and turns that into an error.
func try(call func(*C.TF_Status)) error {
	status := C.TF_NewStatus()
	defer C.TF_DeleteStatus(status)
	if call(status); C.TF_GetCode(status) != C.TF_OK {
		return errors.New(C.GoString(C.TF_Message(status)))
	}
	return nil
}

// Load reads a bundle that was exported with --portable.
func Load(bundle string) (*Translator, error) {
	// An input is named SIGNATURE_INPUT, and the one op that reads it gives the outputs.
	path, tag, input := C.CString(bundle), C.CString("serve"), C.CString("serving_default_text")
	for _, text := range []*C.char{path, tag, input} {
		defer C.free(unsafe.Pointer(text))
	}
	options, graph := C.TF_NewSessionOptions(), C.TF_NewGraph()
	defer C.TF_DeleteSessionOptions(options)
	defer C.TF_DeleteGraph(graph) // a session keeps its graph alive

	// A ConfigProto with intra_op_parallelism_threads set: the graph spreads the work itself.
	config := []byte{0x10, 1}
	t := &Translator{}
	err := try(func(status *C.TF_Status) {
		C.TF_SetConfig(options, unsafe.Pointer(&config[0]), C.size_t(len(config)), status)
		if C.TF_GetCode(status) == C.TF_OK {
			t.session = C.TF_LoadSessionFromSavedModel(options, nil, path, &tag, 1, graph, nil, status)
		}
	})
	if err != nil {
		return nil, err
	}
	t.text.oper = C.TF_GraphOperationByName(graph, input)
	var call C.TF_Input
	if t.text.oper == nil || C.TF_OperationOutputConsumers(t.text, &call, 1) != 1 {
		return nil, errors.New("this SavedModel is not a translation bundle")
	}
	t.results[0] = C.TF_Output{oper: call.oper, index: statusOutput}
	t.results[1] = C.TF_Output{oper: call.oper, index: translationOutput}
	return t, nil
}

func cells(tensor *C.TF_Tensor) []C.TF_TString {
	return unsafe.Slice((*C.TF_TString)(C.TF_TensorData(tensor)), C.TF_Dim(tensor, 0))
}

// takeStrings copies a tensor's strings and frees it.
func takeStrings(tensor *C.TF_Tensor) (texts []string) {
	defer C.TF_DeleteTensor(tensor)
	rows := cells(tensor)
	for i := range rows {
		size := C.int(C.TF_StringGetSize(&rows[i]))
		texts = append(texts, C.GoStringN(C.TF_StringGetDataPointer(&rows[i]), size))
	}
	return texts
}

// Translate gives one translation and one status for each text.
func (t *Translator) Translate(texts []string) (translations, statuses []string, err error) {
	count := C.int64_t(len(texts))
	tensor := C.TF_AllocateTensor(C.TF_STRING, &count, 1, C.size_t(count)*C.sizeof_TF_TString)
	defer C.TF_DeleteTensor(tensor) // with its strings
	rows := cells(tensor)
	for i, text := range texts {
		C.TF_StringInit(&rows[i])
		bytes := C.CString(text)
		C.TF_StringCopy(&rows[i], bytes, C.size_t(len(text)))
		C.free(unsafe.Pointer(bytes))
	}
	var results [2]*C.TF_Tensor
	err = try(func(status *C.TF_Status) {
		C.TF_SessionRun(t.session, nil, &t.text, &tensor, 1, &t.results[0], &results[0], 2,
			nil, 0, nil, status)
	})
	if err != nil {
		return nil, nil, err
	}
	return takeStrings(results[1]), takeStrings(results[0]), nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: translate PORTABLE_BUNDLE")
	}
	translator, err := Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, math.MaxInt) // the bundle, not the scanner, refuses a long line
	for line := 1; ; {
		var batch []string
		for len(batch) < batchRows && input.Scan() {
			batch = append(batch, input.Text())
		}
		if err := input.Err(); err != nil {
			log.Fatal(err)
		}
		if len(batch) == 0 {
			return
		}
		translations, statuses, err := translator.Translate(batch)
		if err != nil {
			log.Fatal(err)
		}
		for row, translation := range translations {
			if statuses[row] != "ok" {
				log.Printf("line %d: %s", line, statuses[row])
			}
			fmt.Println(translation)
			line++
		}
	}
}
