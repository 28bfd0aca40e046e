warpsmith_library(search
  allocator.cpp auto.cpp bandit.cpp breeder.cpp features.cpp forest.cpp front.cpp genetic.cpp population.cpp
  priors.cpp search.cpp shortlist.cpp steering.cpp strategy.cpp variation.cpp)
target_link_libraries(warpsmith_search PUBLIC warpsmith_dsl PRIVATE TBB::tbb)
target_compile_options(warpsmith_search PRIVATE ${WARPSMITH_HOT})
