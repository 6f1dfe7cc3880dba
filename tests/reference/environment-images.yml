# The newer references, which have Z-Image and Krea 2. Danlu itself needs none of this.
name: danlu-reference-images
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.10.*=cpu_mkl*
  - pip
  - pip:
      - accelerate==1.12.0
      - bitsandbytes==0.51.0
      - comfy-kitchen==0.2.44
      - gguf==0.19.0
      - diffusers==0.43.0
      - peft==0.22.0
      - torchao==0.18.0
      - transformers==5.27.1
