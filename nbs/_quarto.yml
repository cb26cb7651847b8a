project:
  type: website
  output-dir: _docs

format:
  html:
    theme: default
    css: styles.css
    toc: true
    html-math-method: mathml
    highlight-style: github
    grid:
      sidebar-width: 270px
      body-width: 900px
      margin-width: 220px

website:
  title: smedoids-nb
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - section: Guides
        contents: guides/*.ipynb
      - section: Reference
        contents: reference/*.ipynb
      - departures.ipynb
      - 01_kernels.ipynb
      - section: How Smedoids works
        contents:
          - selection/01_objective.ipynb
          - selection/02_pursuit.ipynb
          - selection/03_lasso.ipynb
          - selection/04_coding.ipynb
          - selection/05_greedy.ipynb
          - selection/06_sample.ipynb
          - selection/07_swap.ipynb
          - selection/08_search.ipynb
          - selection/09_paper.ipynb
      - section: The estimator and streams
        contents:
          - selection/10_summary.ipynb
          - selection/11_sketch.ipynb
          - selection/12_fitting.ipynb
          - selection/13_estimator.ipynb
          - selection/14_online.ipynb
          - selection/15_distributed.ipynb
      - section: How the sampler works
        contents:
          - selection/20_duels.ipynb
          - selection/21_judges.ipynb
          - selection/22_patches.ipynb
          - selection/23_refinement.ipynb
          - selection/24_labels.ipynb
          - selection/25_sampler.ipynb
          - selection/26_classifier.ipynb
          - selection/27_comparison.ipynb
      - section: Rival selectors
        contents:
          - selection/baselines/01_random.ipynb
          - selection/baselines/02_kmedoids.ipynb
          - selection/baselines/03_smrs.ipynb
      - section: How MKKLV works
        contents: clustering/*.ipynb
      - section: Experiments
        contents: experiments/*.ipynb
      - section: Benchmarks
        contents: benchmarks/*.ipynb
      - section: Video and pictures
        contents: summaries/*.ipynb
      - section: Tables
        contents: tables/*.ipynb
      - section: The command
        contents: cli/*.ipynb
      - section: Plots
        contents: plots/*.ipynb
      - section: Support
        contents: support/*.ipynb
