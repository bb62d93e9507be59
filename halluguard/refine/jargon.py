"""Software terms and chat shorthand. The word lists lack most of them, and would offer a near word."""

JARGON = frozenset(
    """
    addr admin agg airflow alloc ansible apis args argparse argv arr async asyncio attr attrs auth awk axios
    babel backend bashrc bool boto btw calc cfg chmod chown cli cmake cmd cmds cols concat conda conf config
    configs const cpp cron crontab csv ctrl ctx cuda cython dataclass dataframe deps dest dev devs dict dicts
    diff diffs dir dirs django dtype dunder elif endpoint enum enums env envs eslint eval exe exec expr
    fastapi fmt frontend func funcs fyi getter gradle grafana graphql grep groupby grpc gunicorn gzip heroku
    hostname href idk idx iframe iirc imho impl init inline int ints iter itertools jinja json jupyter kafka
    keras kotlin kube kubectl kwargs lambda langchain len libs lint linter linting localhost lodash logit
    logits lol lora lstm makefile malloc matplotlib memoize memoization middleware mkdir mongo msg mutex mypy
    mysql namespace nginx nodejs npm nullable num numba numpy oauth obj ollama param params perf pkg pls plz
    pnpm polars postgres pragma prisma proc proto ptr pydantic pyenv pylint pyright pyspark pytest pythonic
    pytorch readme rebase redis redux regex regexp repl repo repos repr req resp rsync runtime scipy sed
    serde sklearn softmax sqlite src stderr stdin stdlib stdout str struct structs sudo svelte symlink sys
    systemd tbh tcp terraform thx tmp tmux todo tokenizer tokio toml tox tqdm tsconfig tuple typedef uint
    uniq unix upsert url urls usr util utils uuid uvicorn val vals var vars vec venv vite vitest vue wasm
    webhook webpack wget xargs yaml yml zod zsh
    """.split()
)

# Widely known acronyms and product names. None is ever changed, and a mangled term may be repaired to one.
TERMS = {
    term.lower(): term
    for term in """
    AAA ABC ABS ACID ACL ADHD ADP AES AGI AIDS AJAX ALS AMD AMP ANN ANOVA ANSI Ansible API APR APY ARIMA ARM
    ARP arXiv ASAP ASCII ASEAN ASIC AST ATM ATP AUC AWS BART BBC BCE BERT BFS BGP BIOS BLEU BMI BMP BMW BPE
    BRICS BSD CAD CBD CBS CBT CCTV CDC CDN CEO CERN CFO CGI ChatGPT CIA CLI CLIP CMOS CMS CNC CNN CNS COBOL
    COO COPD CORS COVID CPI CPR CPU CRC CRF CRISPR CRM CRT CRUD CSRF CSS CSV CTO CUDA DAC DAG DDoS DDR DEA DES
    DFS DHCP DIY DJ DLL DMV DNA DNN DNS DOJ DOM DOS DPI DPO DQN DRAM DRM DSL DSLR DSP DVD DynamoDB eBay EBITDA
    ECB ECG EEG EKG Elasticsearch ELMo EPA EPS ERP ESG ESPN EST ETA ETF ETL EUR FAA FAQ FBI FCC FDA FDIC FDR
    FFT FIFA FIFO FPGA FPS FTC FTP GAAP GABA GAN GBP GCC GCP GCSE GDP GDPR GIF GIS GitHub GitLab GMAT GMM GMO
    GMT GNN GNP GNU GOP GPA GPL GPS GPT GPU GraphQL GRE GRU GSM GUI Hadoop HBO HDD HDL HDMI HDR HIPAA HIV HMM
    HPV HSBC HTML HTTP HTTPS HVAC IAM IBM IBS ICC ICMP ICU IDE IEEE IELTS ImageNet IMAP IMDb IMF IOC iOS IoT
    IPA IPCC IPL IPO IRA IRC IRS ISBN ISO ISP ISS IUD IVF JavaScript JDBC JDK JFK JIT JPEG JPG JRE JSON JSX
    Jupyter JVM JWT KFC KGB KNN KPI Kubernetes LAN LASIK LaTeX LCD LDA LDAP LDL LED LGBT LIFO LinkedIn LLC LLM
    LLVM LoRA LSAT LSD LSTM LTE macOS MAE MATLAB MBA MCAT MCMC MCU MDP MFA MIDI Minecraft MIT MLB MLE MLP MLS
    MMA MNIST MongoDB MPH MQTT MRI mRNA MRSA MSE MSG MTV MVC MVP MySQL NAACP NAD NADH NADPH NAFTA NAS NASA
    NASCAR NASDAQ NAT NATO NBA NBC NCAA NDA NER Netflix NFC NFL NFS NFT NGO NHL NHS NIH NIST NLP NLTK NMR NOAA
    NPC NPR NPV NRA NSA NSAID NTFS NumPy Nvidia NYC NYSE OAuth OCD OCR ODBC ODE OECD OEM OKR OLAP OLED OLS
    OLTP ONNX OOP OPEC OpenAI OpenCV ORM OSHA OSI OTP PayPal PBS PCA PCB PCI PCR PDE PDF PGA PGP PhD PHP PID
    PIN PLC PNG PostgreSQL PowerPoint PowerShell PPO PPP PSI PST PTSD PVC PWM PyTorch QLoRA RAF RAG RAID RAM
    RBAC RBC ReLU REM ResNet REST RFC RFID RGB RISC RLHF RMS RMSE RNA RNN RoBERTa ROC ROI ROM ROUGE RPC RPG
    RPM RSA RSS RSVP SaaS Salesforce SAML SAP SARS SAS SAT SATA SDK SEC SEO SFTP SGD SHA SIM SIMD SLA SLAM SMB
    SMS SMTP SNMP SNR SOAP SPF SPI Spotify SPSS SQL SQLite SRAM SSD SSH SSL SSO SSRI STD STEM STL SUV SVD SVG
    SVM SVN SWOT TCP TDD TensorFlow Terraform TikTok TLS TNT TOEFL TOML TPU TSA TSV TTL TTS TypeScript UAE
    UART Ubuntu UCLA UDP UEFA UEFI UFC UFO UML UNESCO UNICEF UPS URI URL USA USB USD USDA USPS USSR UTC UTF
    UTI UUID VAE VAT VBA VGA VGG VHS VIP ViT VLAN VoIP VPC VPN VPS WAN WASM WAV WBC WhatsApp WHO Wikipedia
    WordPress WSL WTO WWE WWI WWII XGBoost XML XOR XSS YAML YOLO YouTube ZIP
    """.split()
}
