#include "app/tuning/llm/rewrite.hpp"

#include <fmt/format.h>

#include "app/jobs/job.hpp"
#include "app/tuning/llm/reply.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {
namespace {

constexpr const char* guide = R"(A template is declarations around a CUDA body:

kernel NAME : OPERATOR {
  tile BM in {32, 16};      // a gene, with its default first; the other kinds are unroll, stages and choice
  let STEPS = cdiv(N, BM);  // integers: C's operators, cdiv, min, max, the dims, ARCH and SMS
  require STEPS >= 1;       // which combinations are valid
  shared f32 s[BM, BM];     // used as s(r, c); its layout is searched for you
  grid cdiv(M, BM); block BM;
  cuda { ... }
}

In the body, genes, lets and dims are constants, except that a dim which varies is an int that may have any value.
x(i, j) is an element, x.has(i, j) its bounds test and x.data() the pointer. float(v) and bf16(f) convert.
Helper functions go in device { ... }. Do not use #include, and do not declare an operator.
Outputs and shared memory start out as rubbish, and every element is checked on other inputs and shapes.
)";

std::string condition_of(const Brief& brief) {
  const Outcome& outcome = brief.outcome;
  if (!outcome.ok()) return fmt::format("it fails: {}\n", outcome.reason);
  std::string text =
      outcome.time_us == 0
          ? "it has not been timed.\n"
          : fmt::format("it takes {}, and the hardware's floor is {}, set by {}.\n",
                        format_time(outcome.time_us), format_time(brief.setting.floor_at(outcome.error)),
                        name_of(brief.setting.bound));
  const Diagnosis diagnosis = diagnose(brief.setting, outcome);
  if (diagnosis.bound != Limiter::unknown)
    text += fmt::format("It is {}-bound; the busiest resource is {}.\n", name_of(diagnosis.bound),
                        name_of(diagnosis.resource));
  for (const auto& finding : diagnosis.findings)
    text +=
        fmt::format("- {:.0f}% of the time: {}. {}\n", 100 * finding.cost, finding.evidence, finding.advice);
  return text;
}

// Empty if the template passes.
std::string objection_to(const Template& kernel, const Brief& brief, const RewriteJudge& judge,
                         Rewrite& rewrite) {
  const Space space = space_of(kernel, brief.setting.shape, brief.setting.target);
  const auto& origin = space.origin();
  if (!origin) return why_empty(space, brief.setting.shape, brief.setting.target);
  const Outcome outcome = judge(kernel, space.genes_at(*origin));
  if (outcome.ok() || !outcome.code_hash.empty()) ++rewrite.compiled;
  return outcome.ok() ? "" : fmt::format("{}: {}", name_of(outcome.status), outcome.reason);
}

}  // namespace

std::string topic_of(const Setting& setting, const Template& parent) {
  const std::string about =
      fingerprint({setting.op.text, describe(setting.shape), setting.target.name(), parent.hash()});
  return fmt::format("{}-{}", setting.operator_name, about.substr(0, 8));
}

std::string prompt_for(const Library& library, const Brief& brief) {
  const Target& target = brief.setting.target;
  std::string prompt = fmt::format(
      "Rewrite a CUDA kernel template so that it runs faster on {} with {} SMs, at {}.\n\n{}\n"
      "The operator is fixed:\n```\n{}\n```\n\nThe template:\n```\n{}\n```\n\nWith the genes [{}], {}",
      target.name(), target.sms, describe(brief.setting.shape), guide, trimmed(brief.op.source().text),
      trimmed(brief.parent.source().text), describe(brief.genes), condition_of(brief));
  prompt += fmt::format("\nThe only files that may be named, as in include \"vectors.cuh\";, are {}.\n",
                        join(library.helper_names(), ", "));
  if (!brief.history.empty())
    prompt += fmt::format("\nEarlier rewrites:\n- {}\n", join(brief.history, "\n- "));
  return prompt +
         "\nChange the structure: the values of the genes are searched for you. Reply with one whole "
         "template, genes included, in a fenced block.\n";
}

Rewrite request_rewrite(Provider& provider, const Library& library, const Brief& brief,
                        const RewriteJudge& judge) {
  constexpr std::size_t longest_quoted = 32'000;
  Rewrite rewrite;
  const std::string opening = prompt_for(library, brief);
  std::string prompt = opening;
  for (std::int64_t attempt = 0; attempt <= provider.settings().repairs && !rewrite.accepted; ++attempt) {
    Completion reply;
    try {
      reply = provider.ask(prompt, topic_of(brief.setting, brief.parent));
    } catch (const ProviderDown& down) {
      rewrite.outage = down.what();
      rewrite.outage_may_pass = dynamic_cast<const ProviderBusy*>(&down) != nullptr;
      break;
    }
    StoredRewrite& exchange = rewrite.exchanges.emplace_back(
        StoredRewrite{brief.setting.key(), brief.parent.hash(), "", provider.name(), reply.prompt, reply.text,
                      reply.flaw, reply.input_tokens, reply.output_tokens, reply.cost});
    try {
      if (!reply.flaw.empty()) throw InputError(reply.flaw);
      Template kernel =
          template_in(reply.text, brief.op, brief.name,
                      fmt::format("written by {}, from {}", provider.name(), brief.parent.name), library);
      ++rewrite.parsed;
      exchange.rejection = objection_to(kernel, brief, judge, rewrite);
      if (exchange.rejection.empty()) exchange.child = rewrite.accepted.emplace(std::move(kernel)).hash();
    } catch (const InputError& error) {
      exchange.rejection = error.what();
    }
    if (reply.prompt_cut && !rewrite.accepted) {
      rewrite.outage = fmt::format(
          "the server read only {} tokens of a prompt of {} bytes; give the model a longer context",
          reply.input_tokens, prompt.size());
      break;
    }
    // A reply that ran out of room needs more of it, and no repair.
    if (reply.cut_off) {
      if (!provider.allow_longer_replies()) break;
      continue;
    }
    prompt = fmt::format(
        "{}\nYour last reply was:\n{}\n\nIt was rejected: {}\nReply with the whole template, corrected.\n",
        opening, cut_short(reply.text, longest_quoted), exchange.rejection);
  }
  return rewrite;
}

}  // namespace warpsmith
