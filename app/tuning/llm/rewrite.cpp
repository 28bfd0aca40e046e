#include "app/tuning/llm/rewrite.hpp"

#include <fmt/format.h>

#include "app/jobs/job.hpp"
#include "app/tuning/llm/reply.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

// Empty if the template passes.
std::string objection_to(const Template& kernel, const Brief& brief, const RewriteJudge& judge,
                         Rewrite& rewrite) {
  try {
    const Space space = space_of(kernel, brief.setting.shape, brief.setting.target);
    const auto& origin = space.origin();
    if (!origin) return why_empty(space, brief.setting.shape, brief.setting.target);
    const Outcome outcome = judge(kernel, space.genes_at(*origin));
    if (outcome.ok() || !outcome.code_hash.empty()) ++rewrite.compiled;
    return outcome.ok() ? "" : fmt::format("{}: {}", name_of(outcome.status), outcome.reason);
  } catch (const InputError& error) {
    return error.what();
  }
}

StoredRewrite exchange_of(const Brief& brief, const std::string& model, const Completion& reply) {
  return {.setting = brief.setting.key(),
          .parent = brief.parent.kernel.hash(),
          .model = model,
          .prompt = reply.prompt,
          .reply = reply.text,
          .input_tokens = reply.input_tokens,
          .output_tokens = reply.output_tokens,
          .cost = reply.cost,
          .move = brief.move,
          .donor = brief.donor ? brief.donor->kernel.hash() : ""};
}

}  // namespace

std::string topic_of(const Setting& setting, const std::string& parent, Move move, const std::string& donor) {
  constexpr std::size_t digits = 8;
  const std::string about =
      fingerprint({setting.op.text, describe(setting.shape), setting.target.name(), parent});
  return fmt::format("{}-{}-{}{}", setting.operator_name, about.substr(0, digits), name_of(move),
                     donor.empty() ? "" : "-" + donor.substr(0, digits));
}

Rewrite request_rewrite(Provider& provider, const Library& library, const Brief& brief, Originals& originals,
                        const RewriteJudge& judge) {
  Rewrite rewrite;
  const Template& parent = brief.parent.kernel;
  const std::string opening = prompt_for(library, brief);
  std::string prompt = opening;
  for (std::int64_t attempt = 0; attempt <= provider.settings().repairs && !rewrite.accepted; ++attempt) {
    Completion reply;
    try {
      reply = provider.ask(prompt, brief.topic);
    } catch (const ProviderDown& down) {
      rewrite.outage = down.what();
      rewrite.outage_may_pass = dynamic_cast<const ProviderBusy*>(&down) != nullptr;
      break;
    }
    StoredRewrite& exchange = rewrite.exchanges.emplace_back(exchange_of(brief, provider.name(), reply));
    try {
      if (!reply.flaw.empty()) throw InputError(reply.flaw);
      exchange.idea = idea_in(reply.text);
      Template kernel =
          template_in(reply.text, parent, brief.op, brief.name,
                      fmt::format("written by {}, from {}", provider.name(), parent.name), library);
      ++rewrite.parsed;
      const std::string essence = essence_of(kernel);
      if (const auto original = originals.claim(essence, "another reply"))
        throw InputError(fmt::format(
            "it is a near-copy of {}: only names, comments, spacing or defaults differ", *original));
      exchange.rejection = objection_to(kernel, brief, judge, rewrite);
      if (exchange.rejection.empty()) {
        exchange.child = rewrite.accepted.emplace(std::move(kernel)).hash();
      } else {
        originals.release(essence);
      }
    } catch (const InputError& error) {
      exchange.rejection = error.what();
    }
    if (reply.prompt_cut && !rewrite.accepted) {
      rewrite.outage = fmt::format(
          "the server read only {} tokens of a prompt of {} bytes; give the model a longer context, or leave "
          "the manual out",
          reply.input_tokens, prompt.size());
      break;
    }
    // A reply that ran out of room needs more of it, and no repair.
    if (reply.cut_off) {
      if (!provider.allow_replies_beyond(reply.most_tokens)) break;
      continue;
    }
    prompt = repair_prompt(opening, reply.text, exchange.rejection);
  }
  return rewrite;
}

}  // namespace warpsmith
