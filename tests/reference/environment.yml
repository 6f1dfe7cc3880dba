# The reference implementations that the goldens come from. Danlu itself needs none of this.
name: danlu-reference
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.10.*=cpu_mkl*
  - pip
  - pip:
      - accelerate==1.12.0
      - diffusers==0.35.2
      - ftfy==6.3.1
      - peft==0.18.0
      - prodigyopt==1.1.2
      - protobuf
      - sentencepiece
      - tensorboard==2.22.0
      - transformers==4.57.6
