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
        contents: selection/*.ipynb
      - section: How the sampler works
        contents: sampling/*.ipynb
      - section: Rival selectors
        contents: selection/baselines/*.ipynb
      - section: How MKKLV works
        contents: clustering/*.ipynb
      - section: How the labeller works
        contents: labelling/*.ipynb
      - section: Neighbours
        contents: neighbours/*.ipynb
      - section: Experiments
        contents: experiments/*.ipynb
      - section: Benchmarks
        contents: benchmarks/*.ipynb
      - section: Video and pictures
        contents: summaries/*.ipynb
      - section: Tables
        contents: tables/*.ipynb
      - section: Pretrained models
        contents: embedding/*.ipynb
      - section: Descriptions and reports
        contents: reports/*.ipynb
      - section: Jobs
        contents: jobs/*.ipynb
      - section: The command
        contents: cli/*.ipynb
      - section: Plots
        contents: plots/*.ipynb
      - section: Support
        contents: support/*.ipynb
      - section: Opening older files
        contents: migrations/*.ipynb
      - section: Tools for the notebooks
        contents: dev/*.ipynb
      - 02_datasets.ipynb
      - 03_yale_b.ipynb
