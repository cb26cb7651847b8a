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
      - section: How Smedoids works
        contents:
          - 01_kernels.ipynb
          - auto: selection/0*.ipynb
          - auto: selection/1*.ipynb
      - section: How the sampler works
        contents:
          - auto: selection/2*.ipynb
          - auto: selection/baselines/*.ipynb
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
