// The two products of attention on wgmma. Include operands.cuh and attention_family.cuh first.

// Starts scores = queries·keysᵀ over `Depth`, as one group of wgmmas.
template <int Depth, class Element, int Queries, int Keys>
WS_INLINE void start_product(Sums<Keys>& scores, const Operand<Element, Queries>& queries,
                             const Operand<Element, Keys>& keys) {
  begin_wgmmas();
  multiply<Depth>(reinterpret_cast<Sums<Keys>(&)[1]>(scores), queries, keys, false);
  commit_wgmmas();
}

// Starts sums += weights·values, as one group of wgmmas.
template <int Width, class Element, int Keys>
WS_INLINE void start_product(Sums<Width>& sums, Weights<Element, Keys>& weights,
                             const TransposedOperand<Element, Keys>& values) {
  settle(sums);
  settle(weights.words);
  begin_wgmmas();
#pragma unroll
  for (int key = 0; key < Keys; key += 16)
    wgmma(math_of<Element>(), sums.at, weights.words + key / 4, values.at(key));
  commit_wgmmas();
}
