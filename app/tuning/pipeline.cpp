#include "app/tuning/pipeline.hpp"

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "app/signals.hpp"

namespace warpsmith {
namespace {

namespace flow = tbb::flow;

struct Attempt {
  std::size_t sequence = 0;
  Proposal proposal;
  Built built;
  /// Empty if a signal came first, or the campaign has failed.
  std::optional<Outcome> outcome;
};
using Token = std::shared_ptr<Attempt>;

// Threads here mostly wait for a child process, so there may be more of them than cores.
void with_threads(std::size_t threads, const std::function<void()>& work) {
  // The least of all such limits holds, so each leaves room for the pipelines of other kinds of card.
  constexpr std::size_t most_kinds = 4;
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, most_kinds * threads);
  tbb::task_arena(static_cast<int>(threads)).execute(work);
}

}  // namespace

void run_pipeline(Schedule& schedule, const PipelineOptions& options,
                  const std::function<void(const Proposal&)>& learnt) {
  const auto campaign_of = [&](const Token& token) -> Campaign& {
    return schedule.campaigns()[token->proposal.campaign];
  };
  // What goes wrong for one campaign ends that one alone.
  const auto step = [&](const Token& token, const std::function<void()>& work) {
    try {
      campaign_of(token).throw_if_failed();
      if (stop_signal == 0) work();
    } catch (const std::runtime_error&) {
      if (stop_signal == 0) campaign_of(token).abandon(std::current_exception());
    }
  };
  with_threads(options.compilers + options.devices + 1, [&] {
    flow::graph graph;
    flow::function_node<Token, Token> compile(graph, options.compilers, [&](const Token& token) {
      step(token, [&] { token->built = campaign_of(token).build(token->proposal.variant); });
      return token;
    });
    // Even a serial node may start on its next input before it has passed its last result on, so order is
    // restored after each stage.
    const auto sequence = [](const Token& token) { return token->sequence; };
    flow::sequencer_node<Token> compiled(graph, sequence);
    flow::sequencer_node<Token> measured(graph, sequence);
    flow::function_node<Token, Token> measure(graph, options.devices, [&](const Token& token) {
      step(token, [&] {
        Outcome outcome = campaign_of(token).measure(token->proposal.variant, token->built);
        // A signal to the whole process group may have killed the worker, which is no fault of the variant's.
        if (stop_signal == 0 || outcome.ok()) token->outcome = std::move(outcome);
      });
      return token;
    });

    std::size_t proposed = 0;
    std::size_t in_flight = 0;
    // An empty token only starts the loop.
    flow::function_node<Token> learn(graph, flow::serial, [&](const Token& token) {
      if (token) --in_flight;
      if (token && token->outcome) {
        campaign_of(token).learn(token->proposal.variant, *token->outcome, token->built.candidate.plan);
      }
      if (token) schedule.finished(token->proposal.campaign);
      if (token && token->outcome) learnt(token->proposal);
      for (; in_flight < options.window; ++in_flight) {
        auto proposal = schedule.next();
        if (!proposal) break;
        compile.try_put(std::make_shared<Attempt>(Attempt{proposed++, std::move(*proposal)}));
      }
    });

    if (options.in_order) {
      flow::make_edge(compile, compiled);
      flow::make_edge(compiled, measure);
      flow::make_edge(measure, measured);
      flow::make_edge(measured, learn);
    } else {
      flow::make_edge(compile, measure);
      flow::make_edge(measure, learn);
    }
    learn.try_put(nullptr);
    graph.wait_for_all();
  });
}

void for_each_index(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  with_threads(threads, [&] { tbb::parallel_for(std::size_t{0}, count, work, tbb::simple_partitioner()); });
}

}  // namespace warpsmith
