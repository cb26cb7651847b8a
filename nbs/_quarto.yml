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
      - section: Smedoids, step by step
        contents:
          - auto: smedoids/*.ipynb
          - section: Experiments
            contents:
              - experiments/10_usps.ipynb
              - experiments/11_faces.ipynb
              - experiments/12_figures.ipynb
              - experiments/15_streams.ipynb
              - experiments/30_one_shot_video.ipynb
              - experiments/31_multi_shot_video.ipynb
      - section: MKKLV, step by step
        contents:
          - auto: mkklv/*.ipynb
          - section: Experiments
            contents:
              - experiments/20_clustering_accuracy.ipynb
              - experiments/21_clustering_ablation.ipynb
              - experiments/22_clustering_robustness.ipynb
              - experiments/23_clustering_counts.ipynb
      - section: Python reference
        href: reference/01_python.ipynb
        contents: reference/python/*.ipynb
      - section: Command reference
        href: reference/02_command.ipynb
        contents: reference/commands/*.ipynb
      - departures.ipynb
      - section: Measurements
        contents:
          - experiments/13_other_data.ipynb
          - experiments/14_estimates.ipynb
          - experiments/16_boosting.ipynb
          - experiments/32_pictures.ipynb
          - experiments/40_labelling.ipynb
          - section: Speed and memory
            contents: benchmarks/*.ipynb
      - section: Inside the library (optional)
        contents:
          - 01_kernels.ipynb
          - section: The swap search
            contents: selection/*.ipynb
          - section: Rival selectors
            contents: selection/baselines/*.ipynb
          - section: The sampler
            contents: sampling/*.ipynb
          - section: The labeller
            contents: labelling/*.ipynb
          - section: Clustering
            contents: clustering/*.ipynb
          - section: Neighbours
            contents: neighbours/*.ipynb
          - section: Pretrained models
            contents: embedding/*.ipynb
          - section: Video and pictures
            contents: summaries/*.ipynb
          - section: Tables
            contents: tables/*.ipynb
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
