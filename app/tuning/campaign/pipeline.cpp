#include "app/tuning/campaign/pipeline.hpp"
#include "app/tuning/threads.hpp"

#include <tbb/flow_graph.h>

namespace warpsmith {
namespace {

namespace flow = tbb::flow;

struct Attempt {
  std::size_t sequence = 0;
  Proposal proposal;
  Built built;
  /// Empty if the run was stopped first, or the campaign has failed.
  std::optional<Outcome> outcome;
};
using Token = std::shared_ptr<Attempt>;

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
      if (!schedule.stopped()) work();
    } catch (const std::runtime_error&) {
      if (!schedule.stopped()) campaign_of(token).abandon(std::current_exception());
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
        // What asked us to stop may have ended the worker too.
        if (!schedule.stopped() || !outcome.inconclusive) token->outcome = std::move(outcome);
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

}  // namespace warpsmith
