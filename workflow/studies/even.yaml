# EVEN's Tables 2 to 8, over repeated splits of the paper's sizes, with the paper's figures beside ours.
run: [even_full, even_waveform]
studies:
  even_full:  # Tables 2 and 5 to 8
    data:
      - {name: satimage, split: {validation: 805, test: 804}}
      - {name: dna, split: {validation: 399, test: 398}}
      - {name: phoneme, split: {validation: 811, test: 811}}
      - {name: pendigits, split: {validation: 1649, test: 1649}}
    seeds: 5
    fitness: []
    agents: [heterogeneous]
    ensembling:
      - best
      - uniform
      - {name: even, repeats: 7}  # with five splits, 35 runs beside the paper's 32
      - {name: even, label: even_probabilities, votes: probabilities}
      - {name: even, label: even_blend, crossover: blend}
      - {name: even, label: even_one_point, crossover: one_point}
      - {name: even, label: even_reset, mutation: reset}
      - caruana
      - {name: stacking, votes: probabilities}
    baselines: [bagging, boosting, random_forest, dvote]
    claims:
      - text: EVEN beats the uniform vote
        first: &even {method: heterogeneous, algorithm: even}
        second: {<<: *even, algorithm: uniform}
      - {text: EVEN is about as good as the best agent, first: *even, second: {<<: *even, algorithm: best}, expect: equal, margin: 0.01}
      - {text: probabilities beat hard votes, first: {<<: *even, algorithm: even_probabilities}, second: *even}
    show:
      decimals: 4
      published:
        - data: satimage
          method: heterogeneous
          scores: {best_on_test: 0.8857, average: 0.7652, uniform: 0.8854, even: 0.8994}
          agents:
            C4.5 (stand-in): {validation: 0.8670, test: 0.8497, weight: 0.2467}
            RIPPER (stand-in): {validation: 0.8557, test: 0.8633, weight: 0.2794}
            NBTree (stand-in): {validation: 0.8072, test: 0.8311, weight: 0.0987}
            naive Bayes: {validation: 0.7811, test: 0.7975, weight: 0.0404}
            1R: {validation: 0.6032, test: 0.6075, weight: 0.3475}
            logistic model tree (stand-in): {validation: 0.8682, test: 0.8820, weight: 0.3629}
            logistic regression: {validation: 0.8445, test: 0.8547, weight: 0.2321}
            decision stump: {validation: 0.4279, test: 0.4323, weight: 0.1530}
            1-nearest-neighbour: {validation: 0.9030, test: 0.8857, weight: 0.9457}
        - data: dna
          method: heterogeneous
          scores: {best_on_test: 0.9497, average: 0.8593, uniform: 0.9472, even: 0.9497}
          agents:
            C4.5 (stand-in): {validation: 0.9148, test: 0.9347, weight: 0.3921}
            RIPPER (stand-in): {validation: 0.9273, test: 0.9322, weight: 0.5138}
            NBTree (stand-in): {validation: 0.9223, test: 0.9272, weight: 0.1839}
            naive Bayes: {validation: 0.9399, test: 0.9271, weight: 0.4816}
            1R: {validation: 0.6617, test: 0.6181, weight: 0.8212}
            logistic model tree (stand-in): {validation: 0.9524, test: 0.9497, weight: 0.5658}
            logistic regression: {validation: 0.9524, test: 0.9497, weight: 0.7019}
            decision stump: {validation: 0.6441, test: 0.6131, weight: 0.4497}
            1-nearest-neighbour: {validation: 0.7569, test: 0.7990, weight: 0.1190}
            ID3 (stand-in): {validation: 0.9173, test: 0.9322, weight: 0.7092}
        - data: phoneme
          method: heterogeneous
          scores: {best_on_test: 0.9099, average: 0.8134, uniform: 0.8533, even: 0.8977}
          agents:
            C4.5 (stand-in): {validation: 0.8656, test: 0.8496, weight: 0.5893}
            RIPPER (stand-in): {validation: 0.8594, test: 0.8286, weight: 0.2028}
            NBTree (stand-in): {validation: 0.8705, test: 0.8348, weight: 0.6671}
            naive Bayes: {validation: 0.7620, test: 0.7682, weight: 0.0800}
            1R: {validation: 0.7459, test: 0.7534, weight: 0.0685}
            logistic model tree (stand-in): {validation: 0.8631, test: 0.8607, weight: 0.1197}
            logistic regression: {validation: 0.7361, test: 0.7546, weight: 0.1054}
            decision stump: {validation: 0.7657, test: 0.7608, weight: 0.0744}
            1-nearest-neighbour: {validation: 0.9075, test: 0.9099, weight: 0.9678}
        - data: pendigits
          method: heterogeneous
          scores: {best_on_test: 0.9933, average: 0.8048, uniform: 0.9848, even: 0.9921}
          agents:
            C4.5 (stand-in): {validation: 0.9624, test: 0.9606, weight: 0.3316}
            RIPPER (stand-in): {validation: 0.9588, test: 0.9630, weight: 0.4911}
            NBTree (stand-in): {validation: 0.9448, test: 0.9394, weight: 0.3573}
            naive Bayes: {validation: 0.8611, test: 0.8669, weight: 0.1526}
            1R: {validation: 0.3990, test: 0.3814, weight: 0.8390}
            logistic model tree (stand-in): {validation: 0.9806, test: 0.9818, weight: 0.5719}
            logistic regression: {validation: 0.9485, test: 0.9612, weight: 0.3385}
            decision stump: {validation: 0.2062, test: 0.1953, weight: 0.2198}
            1-nearest-neighbour: {validation: 0.9903, test: 0.9933, weight: 0.9117}

  even_waveform:  # Tables 3 and 4. Fresh rows are the result; repeated rows show where the paper's figures come from.
    data: [waveform, waveform-repeated]
    seeds: 5
    split: {validation: 6250, test: 6250}
    fitness: []
    agents: [random_trees, partitioned_oner, partitioned_trees]
    ensembling: [best, uniform, even]
    baselines: []
    claims:
      - {text: EVEN beats the uniform vote of random trees, first: {method: random_trees, algorithm: even}, second: {method: random_trees, algorithm: uniform}, data: [waveform]}
      - {text: EVEN beats the best agent of random trees, first: {method: random_trees, algorithm: even}, second: {method: random_trees, algorithm: best}, data: [waveform]}
      - {text: EVEN beats the uniform vote of partitioned 1R, first: {method: partitioned_oner, algorithm: even}, second: {method: partitioned_oner, algorithm: uniform}, data: [waveform]}
      - {text: EVEN beats the best agent of partitioned 1R, first: {method: partitioned_oner, algorithm: even}, second: {method: partitioned_oner, algorithm: best}, data: [waveform]}
      - {text: EVEN beats the uniform vote of partitioned trees, first: {method: partitioned_trees, algorithm: even}, second: {method: partitioned_trees, algorithm: uniform}, data: [waveform]}
      - {text: EVEN beats the best agent of partitioned trees, first: {method: partitioned_trees, algorithm: even}, second: {method: partitioned_trees, algorithm: best}, data: [waveform]}
    show:
      decimals: 4
      published:
        - {data: waveform, method: random_trees, scores: {best_on_test: 0.7418, average: 0.6884, uniform: 0.8389, even: 0.8533}}
        - {data: waveform, method: partitioned_oner, scores: {best_on_test: 0.5788, average: 0.5565, uniform: 0.6586, even: 0.7427}}
        - {data: waveform, method: partitioned_trees, scores: {best_on_test: 0.8146, average: 0.7991, uniform: 0.9181, even: 0.9254}}
        - {data: waveform-repeated, method: random_trees, scores: {best_on_test: 0.7418, average: 0.6884, uniform: 0.8389, even: 0.8533}}
        - {data: waveform-repeated, method: partitioned_oner, scores: {best_on_test: 0.5788, average: 0.5565, uniform: 0.6586, even: 0.7427}}
        - {data: waveform-repeated, method: partitioned_trees, scores: {best_on_test: 0.8146, average: 0.7991, uniform: 0.9181, even: 0.9254}}
