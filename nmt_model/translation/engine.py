"""Strings in, strings out: the graph behind every signature."""

import tensorflow as tf

from nmt_model.model import Model
from nmt_model.runtime.graphs import on_one_thread, take
from nmt_model.search.beam import beam_search
from nmt_model.search.greedy import greedy_search
from nmt_model.search.interface import Found, Problem
from nmt_model.text.assembly import DocumentWriter
from nmt_model.text.documents import Document, DocumentReader, Parts
from nmt_model.translation import contract, requests
from nmt_model.translation.decoder import Candidates, ChunkDecoder, Search, Sources
from nmt_model.translation.options import EngineOptions
from nmt_model.translation.pairs import Pairs, line_up
from nmt_model.translation.rows import Outputs, judge, rank_rows, with_alternatives
from nmt_model.translation.runner import Runner

# Hypotheses this many nats behind another are given up, unless the engine is exact.
PRUNING_MARGIN = 1.2
_BEAM_SPREAD = 3


class Engine(tf.Module):
    """Its methods take vectors with one entry a row, and must be called inside a `tf.function`."""

    def __init__(self, model: Model, options: EngineOptions) -> None:
        super().__init__()
        languages, config = model.languages, model.network.config
        self._config = config
        self._beam, self._margin = options.beam, None if options.exact else PRUNING_MARGIN
        with tf.device("/CPU:0"):
            tokenizer = languages.vocabulary.tokenizer(options.portable)
            self._reader = DocumentReader(languages, tokenizer, config.max_length, options.glossary)
        self._writer = DocumentWriter(languages, has_terms=bool(options.glossary))
        prefix = languages.prefixes.text(options.formality)
        self._runner = Runner(model, options)
        self._decoder = ChunkDecoder(self._runner, tokenizer, prefix)

    def use_weights_of(self, model: Model) -> None:
        self._runner.use_weights_of(model)

    def greedy(self, text: tf.Tensor) -> Outputs:
        alpha = self._beam.length_penalty
        return self._best(text, Search(lambda problem, _: greedy_search(problem, alpha)))

    def beam(self, text: tf.Tensor) -> Outputs:
        return self._best(text, Search(self._beam_search, _BEAM_SPREAD))

    def align(self, text: tf.Tensor) -> Outputs:
        return self._best(text, Search(self._beam_search, _BEAM_SPREAD), with_links=True)

    def _beam_search(self, problem: Problem, _: tf.Tensor) -> Found:
        width, alpha = self._beam.beam_width, self._beam.length_penalty
        return beam_search(problem, width, alpha, margin=self._margin)

    def _translate(
        self,
        parts: Parts,
        search: Search,
        max_lengths: tf.Tensor | None = None,
        single: bool = False,
    ) -> Candidates:
        sources = Sources.of(parts)
        return self._runner.map_chunks(
            lambda chosen: self._decoder.translate(sources, chosen, search, max_lengths),
            sources.lengths(),
            Candidates.none(search.results),
            search.spread,
            single,
        )

    def _best(self, text: tf.Tensor, search: Search, with_links: bool = False) -> Outputs:
        def read(text: tf.Tensor) -> tuple[Document, tf.Tensor, tf.Tensor]:
            rows = tf.reshape(text, [-1])  # the server passes on any shape that it is sent
            status = requests.check_text(rows)
            rows = requests.accepted(rows, status)
            return self._reader.take_apart(rows, with_links), rows, status

        def write(
            document: Document, rows: tf.Tensor, status: tf.Tensor, candidates: Candidates
        ) -> Outputs:
            best = Candidates(*(tf.reshape(values, [-1]) for values in candidates))
            outputs = judge(document.parts, best, status)
            parts = best.translations()
            if not with_links:
                return {"translation": self._writer.put_together(document, parts, rows), **outputs}
            text, links = self._writer.with_alignment(document, parts, rows)
            return {"translation": text, "alignment": links, **outputs}

        document, rows, status = on_one_thread(read)(text)
        candidates = self._translate(document.parts, search, single=not with_links)
        return on_one_thread(write)(document, rows, status, candidates)

    def nbest(
        self,
        text: tf.Tensor,
        beam_width: tf.Tensor,
        length_penalty: tf.Tensor,
        max_length: tf.Tensor,
    ) -> Outputs:
        def read(*inputs: tf.Tensor) -> tuple[Document, tf.Tensor, list[tf.Tensor]]:
            rows, *options = _vectors(inputs)
            status = requests.first_fault(
                requests.check_text(rows), requests.check_options(*options)
            )
            return self._reader.take_apart(requests.accepted(rows, status)), status, options

        document, status, options = on_one_thread(read)(
            text, beam_width, length_penalty, max_length
        )

        def search(problem: Problem, chosen: tf.Tensor) -> Found:
            widths, alphas = take(options[:2], tf.gather(document.parts.row, chosen))
            others = beam_search(problem, widths, alphas, contract.NBEST_SIZE)
            winner = Found(others.tokens[:, :1], others.scores[:, :1])
            if self._margin is not None:
                # Pruning would leave few alternatives, but the winner has to be that of `beam`.
                winner = beam_search(problem, widths, alphas, margin=self._margin)
            return with_alternatives(winner, others)

        def write(candidates: Candidates) -> Outputs:
            return rank_rows(self._writer, document, candidates, status, options[0])

        searches = Search(search, 2 * _BEAM_SPREAD, contract.NBEST_SIZE + 1)
        max_lengths = tf.gather(options[2], document.parts.row)
        return on_one_thread(write)(self._translate(document.parts, searches, max_lengths))

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> Outputs:
        def read(*inputs: tf.Tensor) -> tuple[Pairs, tf.Tensor]:
            sides = _vectors(inputs)
            status = requests.first_fault(*map(requests.check_text, sides))
            sources, targets = (requests.accepted(side, status) for side in sides)
            return line_up(self._reader, self._config, sources, targets), status

        pairs, status = on_one_thread(read)(text, translation)
        decoder = self._decoder

        def score_chunk(chosen: tf.Tensor) -> tf.Tensor:
            return decoder.log_probabilities(
                pairs.sources.padded(chosen), pairs.targets.padded(chosen)
            )

        tokens = pairs.targets.lengths + 1
        totals = self._runner.map_chunks(
            score_chunk, tf.maximum(tokens, pairs.sources.lengths + 1), tf.zeros([0])
        )
        totals, tokens = (
            tf.math.unsorted_segment_sum(v, pairs.row, tf.size(status)) for v in (totals, tokens)
        )
        return {"log_probability": totals, "tokens": tokens, "status": status}


def _vectors(inputs: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
    """Inputs as vectors of one length, or an error: the server does not check shapes."""
    return [tf.reshape(values, [tf.size(inputs[0])]) for values in inputs]
