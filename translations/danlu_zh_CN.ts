<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="zh_CN" sourcelanguage="en">
<context>
    <name>danlu::Tr</name>
    <message>
        <source>Encoding captions</source>
        <translation>编码标签</translation>
    </message>
    <message>
        <source>Checkpoints</source>
        <translation>存档</translation>
    </message>
    <message>
        <source>Peak in each phase, without the reserve</source>
        <translation>各阶段的峰值（不含预留）</translation>
    </message>
    <message>
        <source>%1 days</source>
        <translation>%1 天</translation>
    </message>
    <message>
        <source>Training goes on if you close the window. You can pause at any time and resume later.</source>
        <translation>关闭窗口后训练仍会继续。你可以随时暂停，之后再恢复。</translation>
    </message>
    <message>
        <source>Length</source>
        <translation>长度</translation>
    </message>
    <message>
        <source>Repeats</source>
        <translation>重复次数</translation>
    </message>
    <message>
        <source>Install</source>
        <translation>安装</translation>
    </message>
    <message>
        <source>Try again</source>
        <translation>重试</translation>
    </message>
    <message>
        <source>Quit</source>
        <translation>退出</translation>
    </message>
    <message>
        <source>Training needs LibTorch and CUDA, which Danlu downloads once from conda-forge. They take about %1 while they are installed, in %2.</source>
        <translation>训练需要 LibTorch 和 CUDA，丹炉会从 conda-forge 下载，只需一次。安装过程约占用 %1，位置为 %2。</translation>
    </message>
    <message>
        <source>Only %1 is free there. Make room, or set XDG_CACHE_HOME to another disk.</source>
        <translation>该位置只剩 %1 可用空间，请先清理，或将 XDG_CACHE_HOME 设到其他磁盘。</translation>
    </message>
    <message>
        <source>A motion</source>
        <translation>动作</translation>
    </message>
    <message>
        <source>Pausing</source>
        <translation>正在暂停</translation>
    </message>
    <message>
        <source>Paused</source>
        <translation>已暂停</translation>
    </message>
    <message>
        <source>Queued</source>
        <translation>排队中</translation>
    </message>
    <message>
        <source>Loading</source>
        <translation>正在读取</translation>
    </message>
    <message>
        <source>Resume with %1</source>
        <translation>按此设置恢复（%1）</translation>
    </message>
    <message>
        <source>Change the settings...</source>
        <translation>修改设置…</translation>
    </message>
    <message>
        <source>Free up space...</source>
        <translation>清理空间…</translation>
    </message>
    <message>
        <source>Show the dataset</source>
        <translation>查看数据集</translation>
    </message>
    <message>
        <source>Curve</source>
        <translation>曲线</translation>
    </message>
    <message>
        <source>Smoothed loss</source>
        <translation>平滑 Loss</translation>
    </message>
    <message>
        <source>Validation loss</source>
        <translation>验证 Loss</translation>
    </message>
    <message>
        <source>Learning rate</source>
        <translation>学习率</translation>
    </message>
    <message>
        <source>Gradient norm</source>
        <translation>梯度范数</translation>
    </message>
    <message>
        <source>Time per step</source>
        <translation>每步耗时</translation>
    </message>
    <message>
        <source>Compute</source>
        <translation>计算</translation>
    </message>
    <message>
        <source>Transfers</source>
        <translation>通信等待</translation>
    </message>
    <message>
        <source>Data waits</source>
        <translation>数据等待</translation>
    </message>
    <message>
        <source>Where the time of this run&apos;s steps has gone: computing, waiting for other devices or for offloaded memory, and waiting for samples.</source>
        <translation>本次运行中各步的耗时去向：计算、等待其他设备或内存传输，以及等待样本。</translation>
    </message>
    <message>
        <source>Curves</source>
        <translation>曲线</translation>
    </message>
    <message>
        <source>Settings that differ</source>
        <translation>不同的设置</translation>
    </message>
    <message>
        <source>Search names and notes</source>
        <translation>搜索名称和备注</translation>
    </message>
    <message>
        <source>Compare</source>
        <translation>对比</translation>
    </message>
    <message>
        <source>Find jobs...</source>
        <translation>查找任务…</translation>
    </message>
    <message>
        <source>Lists the jobs in a folder: those that were started with danlu-cli, or moved.</source>
        <translation>列出某个文件夹中的任务，如由 danlu-cli 启动的或已被移动的任务。</translation>
    </message>
    <message>
        <source>Move up</source>
        <translation>上移</translation>
    </message>
    <message>
        <source>Leave the queue</source>
        <translation>移出队列</translation>
    </message>
    <message>
        <source>Choose a job&apos;s folder, or one that holds jobs</source>
        <translation>请选择任务文件夹，或存放任务的目录</translation>
    </message>
    <message>
        <source>Clone as a new job...</source>
        <translation>复制为新任务…</translation>
    </message>
    <message>
        <source>Step %1 (preview only)</source>
        <translation>第 %1 步（仅有预览）</translation>
    </message>
    <message>
        <source>Step %1 (lowest validation loss)</source>
        <translation>第 %1 步（验证 Loss 最低）</translation>
    </message>
    <message>
        <source>Type a prompt to try</source>
        <translation>输入想试的提示词</translation>
    </message>
    <message>
        <source>Checkpoint</source>
        <translation>存档</translation>
    </message>
    <message>
        <source>Send to ComfyUI</source>
        <translation>发送到 ComfyUI</translation>
    </message>
    <message>
        <source>Choose where to put the LoRA</source>
        <translation>请选择 LoRA 的保存位置</translation>
    </message>
    <message>
        <source>More</source>
        <translation>更多</translation>
    </message>
    <message>
        <source>Export the LoRA...</source>
        <translation>导出 LoRA…</translation>
    </message>
    <message>
        <source>Send to another ComfyUI folder...</source>
        <translation>发送到其他 ComfyUI 目录…</translation>
    </message>
    <message>
        <source>Branch a new job from here...</source>
        <translation>从此处分支出新任务…</translation>
    </message>
    <message>
        <source>Cancel</source>
        <translation>取消</translation>
    </message>
    <message>
        <source>Generate</source>
        <translation>生成</translation>
    </message>
    <message>
        <source>Training has the devices. Pause it to generate, or change the prompts under Previews.</source>
        <translation>设备正用于训练。请先暂停再生成，或在“预览”中修改提示词。</translation>
    </message>
    <message>
        <source>Exported to %1.</source>
        <translation>已导出到 %1。</translation>
    </message>
    <message>
        <source>Choose ComfyUI&apos;s folder</source>
        <translation>请选择 ComfyUI 所在的文件夹</translation>
    </message>
    <message>
        <source>Notes</source>
        <translation>备注</translation>
    </message>
    <message>
        <source>What you tried, and how it turned out</source>
        <translation>记下这次尝试了什么、效果如何</translation>
    </message>
    <message>
        <source>%1% busy</source>
        <translation>利用率 %1%</translation>
    </message>
    <message>
        <source>This computer now</source>
        <translation>本机实时状态</translation>
    </message>
    <message>
        <source>Save diagnostics</source>
        <translation>保存诊断信息</translation>
    </message>
    <message>
        <source>Saved %1. It holds no captions, prompts, paths or access tokens.</source>
        <translation>已保存 %1，其中不含标签、提示词、路径或访问令牌。</translation>
    </message>
    <message>
        <source>predicted %1</source>
        <translation>预测 %1</translation>
    </message>
    <message>
        <source>best: step %1</source>
        <translation>最佳：第 %1 步</translation>
    </message>
    <message>
        <source>Saving and pausing...</source>
        <translation>正在保存并暂停……</translation>
    </message>
    <message>
        <source>Pause</source>
        <translation>暂停</translation>
    </message>
    <message>
        <source>Saves a checkpoint and frees the devices. You can resume at any time.</source>
        <translation>保存存档并释放设备，随时可以恢复训练。</translation>
    </message>
    <message>
        <source>Save diagnostics...</source>
        <translation>保存诊断信息…</translation>
    </message>
    <message>
        <source>Overview</source>
        <translation>概览</translation>
    </message>
    <message>
        <source>Compare and export</source>
        <translation>对比与导出</translation>
    </message>
    <message>
        <source>Charts</source>
        <translation>图表</translation>
    </message>
    <message>
        <source>Notes and settings</source>
        <translation>备注与设置</translation>
    </message>
    <message>
        <source>All previews start from the same seed. Double-click one to open it in your player.</source>
        <translation>所有预览使用同一个随机种子。双击可用本机播放器打开。</translation>
    </message>
    <message>
        <source>Change the prompts...</source>
        <translation>修改提示词…</translation>
    </message>
    <message>
        <source>Waiting for its devices...</source>
        <translation>正在等待设备空闲……</translation>
    </message>
    <message>
        <source>Earlier checkpoints</source>
        <translation>较早的存档</translation>
    </message>
    <message>
        <source>The last checkpoint</source>
        <translation>最新的存档</translation>
    </message>
    <message>
        <source>You can no longer resume from it, or train more.</source>
        <translation>删除后无法从这里恢复或追加训练。</translation>
    </message>
    <message>
        <source>Free up space</source>
        <translation>清理空间</translation>
    </message>
    <message>
        <source>Delete %1</source>
        <translation>删除 %1</translation>
    </message>
    <message>
        <source>Delete</source>
        <translation>删除</translation>
    </message>
    <message>
        <source>Deleting cannot be undone. The result in export/, the charts, and any files of your own stay.</source>
        <translation>删除后无法恢复。export/ 中的训练结果、图表和你自己的文件都会保留。</translation>
    </message>
    <message>
        <source>Work through the queue without a window.</source>
        <translation>不打开窗口，依次运行队列中的任务。</translation>
    </message>
    <message>
        <source>Export the chart</source>
        <translation>导出图表</translation>
    </message>
    <message>
        <source>Export as PNG...</source>
        <translation>导出为 PNG…</translation>
    </message>
    <message>
        <source>Export as CSV...</source>
        <translation>导出为 CSV…</translation>
    </message>
    <message>
        <source>Gradients</source>
        <translation>梯度</translation>
    </message>
    <message>
        <source>Reserve</source>
        <translation>预留</translation>
    </message>
    <message>
        <source>Other programs</source>
        <translation>其他程序</translation>
    </message>
    <message>
        <source>needs %1 · %2 free</source>
        <translation>需要 %1 · 可用 %2</translation>
    </message>
    <message>
        <source>One person, character or object. Show it from many sides; still images work too.</source>
        <translation>特定的人物、角色或物体。素材最好涵盖多个角度，也可以用图片。</translation>
    </message>
    <message>
        <source>A movement, an effect or a camera move. Use clips that show it from start to end.</source>
        <translation>某种动作、特效或运镜。请使用能完整呈现整个过程的视频。</translation>
    </message>
    <message>
        <source>What do you want to teach the model?</source>
        <translation>你想教模型什么？</translation>
    </message>
    <message>
        <source>Your answer fills in the training settings. You can change each of them later.</source>
        <translation>丹炉会据此填好训练设置，之后每一项都可以修改。</translation>
    </message>
    <message>
        <source>Something else</source>
        <translation>其他</translation>
    </message>
    <message>
        <source>Reading the setup...</source>
        <translation>正在读取配置……</translation>
    </message>
    <message>
        <source>Your choice</source>
        <translation>所选模型</translation>
    </message>
    <message>
        <source>Model folder or file</source>
        <translation>模型文件夹或文件</translation>
    </message>
    <message>
        <source>Folder...</source>
        <translation>文件夹…</translation>
    </message>
    <message>
        <source>File...</source>
        <translation>文件…</translation>
    </message>
    <message>
        <source>A folder from the makers or diffusers, or a ComfyUI file.</source>
        <translation>官方或 diffusers 格式的文件夹，或 ComfyUI 的模型文件。</translation>
    </message>
    <message>
        <source>On this computer</source>
        <translation>已在本机</translation>
    </message>
    <message>
        <source>Choose the model to start from.</source>
        <translation>请选择底模。</translation>
    </message>
    <message>
        <source>about %1</source>
        <translation>约 %1</translation>
    </message>
    <message>
        <source>It fits. Estimated time for %1 steps: %2.</source>
        <translation>可以训练。%1 步预计需要 %2。</translation>
    </message>
    <message>
        <source>Let Danlu choose these</source>
        <translation>交给丹炉自动选择</translation>
    </message>
    <message>
        <source>Clears the memory settings that you or an imported setup fixed.</source>
        <translation>清除手动指定或导入的显存设置。</translation>
    </message>
    <message>
        <source>Alternatives</source>
        <translation>其他方案</translation>
    </message>
    <message>
        <source>Apply</source>
        <translation>应用</translation>
    </message>
    <message>
        <source>Use</source>
        <translation>采用</translation>
    </message>
    <message>
        <source>Goal</source>
        <translation>目标</translation>
    </message>
    <message>
        <source>Branches from</source>
        <translation>分支起点</translation>
    </message>
    <message>
        <source>Find a setting</source>
        <translation>查找设置</translation>
    </message>
    <message>
        <source>Start over</source>
        <translation>重新开始</translation>
    </message>
    <message>
        <source>Add to the queue</source>
        <translation>加入队列</translation>
    </message>
    <message>
        <source>Review</source>
        <translation>确认</translation>
    </message>
    <message>
        <source>No dataset yet? Go on to see what would fit.</source>
        <translation>还没有数据集？可以先继续，看看显存是否够用。</translation>
    </message>
    <message>
        <source>To start, choose a dataset.</source>
        <translation>请先选择数据集，才能开始训练。</translation>
    </message>
    <message>
        <source>The job will start when its devices are free.</source>
        <translation>任务会在所需设备空闲后自动开始。</translation>
    </message>
    <message>
        <source>Starter</source>
        <translation>入门示例</translation>
    </message>
    <message>
        <source>%1 s</source>
        <translation>%1 秒</translation>
    </message>
    <message>
        <source>%1 min %2 s</source>
        <translation>%1 分 %2 秒</translation>
    </message>
    <message>
        <source>%1 min</source>
        <translation>%1 分钟</translation>
    </message>
    <message>
        <source>%1 h %2 min</source>
        <translation>%1 小时 %2 分</translation>
    </message>
    <message>
        <source>%1 · image</source>
        <translation>%1 · 图片</translation>
    </message>
    <message>
        <source>%1 · %2 frames</source>
        <translation>%1 · %2 帧</translation>
    </message>
    <message>
        <source>None</source>
        <translation>不使用</translation>
    </message>
    <message>
        <source>, </source>
        <translation>、</translation>
    </message>
    <message>
        <source>Full finetuning</source>
        <translation>全量微调</translation>
    </message>
    <message>
        <source>Full</source>
        <translation>完全</translation>
    </message>
    <message>
        <source>Automatic</source>
        <translation>自动</translation>
    </message>
    <message>
        <source>Selective</source>
        <translation>选择性</translation>
    </message>
    <message>
        <source>Constant</source>
        <translation>恒定</translation>
    </message>
    <message>
        <source>Linear</source>
        <translation>线性</translation>
    </message>
    <message>
        <source>Cosine</source>
        <translation>余弦</translation>
    </message>
    <message>
        <source>Unchanged</source>
        <translation>保持不变</translation>
    </message>
    <message>
        <source>Optimizer</source>
        <translation>优化器</translation>
    </message>
    <message>
        <source>Weights</source>
        <translation>权重</translation>
    </message>
    <message>
        <source>Activations</source>
        <translation>激活值</translation>
    </message>
    <message>
        <source>d MMM yyyy, HH:mm</source>
        <translation>yyyy-MM-dd HH:mm</translation>
    </message>
    <message>
        <source>Name</source>
        <translation>名称</translation>
    </message>
    <message>
        <source>Status</source>
        <translation>状态</translation>
    </message>
    <message>
        <source>Steps</source>
        <translation>训练步数</translation>
    </message>
    <message>
        <source>Base model</source>
        <translation>底模</translation>
    </message>
    <message>
        <source>Created</source>
        <translation>创建时间</translation>
    </message>
    <message>
        <source>Not started</source>
        <translation>未开始</translation>
    </message>
    <message>
        <source>Starting</source>
        <translation>正在启动</translation>
    </message>
    <message>
        <source>Running</source>
        <translation>运行中</translation>
    </message>
    <message>
        <source>Interrupted</source>
        <translation>已中断</translation>
    </message>
    <message>
        <source>Failed</source>
        <translation>失败</translation>
    </message>
    <message>
        <source>Finished</source>
        <translation>已完成</translation>
    </message>
    <message>
        <source>Folder missing</source>
        <translation>文件夹丢失</translation>
    </message>
    <message>
        <source>Jobs</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>%1 of %2</source>
        <translation>%1 / %2</translation>
    </message>
    <message>
        <source>Starter (a miniature for learning the app)</source>
        <translation>入门示例（用来熟悉本软件的微型模型）</translation>
    </message>
    <message>
        <source>1 device</source>
        <translation>1 个设备</translation>
    </message>
    <message>
        <source>Training...</source>
        <translation>正在训练……</translation>
    </message>
    <message>
        <source>Starting the engine...</source>
        <translation>正在启动训练引擎……</translation>
    </message>
    <message>
        <source>Before training</source>
        <translation>训练前</translation>
    </message>
    <message>
        <source>Step %1</source>
        <translation>第 %1 步</translation>
    </message>
    <message>
        <source>A job or a dataset to open.</source>
        <translation>要打开的任务或数据集。</translation>
    </message>
    <message>
        <source>RAM</source>
        <translation>内存</translation>
    </message>
    <message>
        <source>Automatic (%1)</source>
        <translation>自动（%1）</translation>
    </message>
    <message>
        <source>Dataset</source>
        <translation>数据集</translation>
    </message>
    <message>
        <source>Training</source>
        <translation>训练</translation>
    </message>
    <message>
        <source>Devices and memory</source>
        <translation>设备与显存</translation>
    </message>
    <message>
        <source>Previews</source>
        <translation>预览</translation>
    </message>
    <message>
        <source>Settings</source>
        <translation>设置</translation>
    </message>
    <message>
        <source>Choose a dataset folder</source>
        <translation>选择数据集文件夹</translation>
    </message>
    <message>
        <source>Scan again</source>
        <translation>重新扫描</translation>
    </message>
    <message>
        <source>Choose a folder...</source>
        <translation>选择文件夹…</translation>
    </message>
    <message>
        <source>Use the starter&apos;s clips</source>
        <translation>使用入门示例的视频</translation>
    </message>
    <message>
        <source>Scanning... %1 of %2</source>
        <translation>正在扫描……%1 / %2</translation>
    </message>
    <message>
        <source>%1 of %2 will train</source>
        <translation>共 %2 个，%1 个可用于训练</translation>
    </message>
    <message>
        <source>Sound player</source>
        <translation>音频播放器</translation>
    </message>
    <message>
        <source>Play</source>
        <translation>播放</translation>
    </message>
    <message>
        <source>mono</source>
        <translation>单声道</translation>
    </message>
    <message>
        <source>%1 channels, averaged</source>
        <translation>%1 个声道，取平均</translation>
    </message>
    <message>
        <source>Waveform</source>
        <translation>波形</translation>
    </message>
    <message>
        <source>Spectrogram</source>
        <translation>频谱图</translation>
    </message>
    <message>
        <source>Split at pauses</source>
        <translation>按停顿切分</translation>
    </message>
    <message>
        <source>Transcript is right</source>
        <translation>文本无误</translation>
    </message>
    <message>
        <source>Join the parts</source>
        <translation>恢复为整条</translation>
    </message>
    <message>
        <source>Transcript</source>
        <translation>文本标注</translation>
    </message>
    <message>
        <source>Write what is said. Ctrl+P plays; Enter saves and goes to the next.</source>
        <translation>写下所说的内容。按 Ctrl+P 播放，按回车保存并转到下一条。</translation>
    </message>
    <message>
        <source>System prompt</source>
        <translation>系统提示词</translation>
    </message>
    <message>
        <source>User</source>
        <translation>用户</translation>
    </message>
    <message>
        <source>Assistant: learned</source>
        <translation>助手：学习这部分</translation>
    </message>
    <message>
        <source>Document: learned</source>
        <translation>文档：学习全文</translation>
    </message>
    <message>
        <source>%1 messages</source>
        <translation>%1 条消息</translation>
    </message>
    <message>
        <source>As written</source>
        <translation>原始内容</translation>
    </message>
    <message>
        <source>The rest is not shown here.</source>
        <translation>其余内容不在此显示。</translation>
    </message>
    <message>
        <source>Beginning</source>
        <translation>开头</translation>
    </message>
    <message>
        <source>Speaker</source>
        <translation>说话人</translation>
    </message>
    <message>
        <source>Sample rate</source>
        <translation>采样率</translation>
    </message>
    <message>
        <source>Messages</source>
        <translation>消息数</translation>
    </message>
    <message>
        <source>Characters</source>
        <translation>字符数</translation>
    </message>
    <message>
        <source>%1 h</source>
        <translation>%1 小时</translation>
    </message>
    <message>
        <source>Items of the dataset</source>
        <translation>数据集条目</translation>
    </message>
    <message>
        <source>Speakers</source>
        <translation>说话人</translation>
    </message>
    <message>
        <source>Time that trains</source>
        <translation>参与训练的时长</translation>
    </message>
    <message>
        <source>Search names and transcripts</source>
        <translation>搜索文件名和文本</translation>
    </message>
    <message>
        <source>Search the texts</source>
        <translation>搜索文本</translation>
    </message>
    <message>
        <source>Speaker: %1</source>
        <translation>说话人：%1</translation>
    </message>
    <message>
        <source>Transcripts...</source>
        <translation>批量改文本…</translation>
    </message>
    <message>
        <source>%1 from %2 speakers</source>
        <translation>%2 位说话人，共 %1</translation>
    </message>
    <message>
        <source>Conversations: %1</source>
        <translation>%1 段对话</translation>
    </message>
    <message>
        <source>Documents: %1</source>
        <translation>%1 篇文档</translation>
    </message>
    <message>
        <source>Drop conversations or documents here</source>
        <translation>把对话或文档拖到这里</translation>
    </message>
    <message>
        <source>Use a chat or Alpaca file in JSON or JSONL, or a folder of .txt files. Your texts are never changed.</source>
        <translation>可以使用 JSON 或 JSONL 格式的对话或 Alpaca 文件，或存放 .txt 文件的文件夹。文本本身不会被改动。</translation>
    </message>
    <message>
        <source>Drop clips, recordings or texts here</source>
        <translation>把视频、录音或文本拖到这里</translation>
    </message>
    <message>
        <source>Choose a file...</source>
        <translation>选择文件…</translation>
    </message>
    <message>
        <source>Play or pause</source>
        <translation>播放或暂停</translation>
    </message>
    <message>
        <source>Edit the transcript</source>
        <translation>编辑文本</translation>
    </message>
    <message>
        <source>Looking for pauses...</source>
        <translation>正在查找停顿……</translation>
    </message>
    <message>
        <source>Parts whose transcript was divided by guesswork: %1. Listen to each, then correct or confirm it.</source>
        <translation>有 %1 个片段的文本是按推测分配的，请逐段试听，然后修改或确认。</translation>
    </message>
    <message>
        <source>Nothing here can be trained on. Choose a folder of clips, recordings or texts.</source>
        <translation>这里没有可用于训练的内容，请选择视频、录音或文本所在的文件夹。</translation>
    </message>
    <message>
        <source>Clips and images</source>
        <translation>视频和图片</translation>
    </message>
    <message>
        <source>Train on this dataset</source>
        <translation>用此数据集训练</translation>
    </message>
    <message>
        <source>Models</source>
        <translation>模型</translation>
    </message>
    <message>
        <source>Download from</source>
        <translation>下载源</translation>
    </message>
    <message>
        <source>ModelScope</source>
        <translation>魔搭社区（ModelScope）</translation>
    </message>
    <message>
        <source>Add a folder...</source>
        <translation>添加文件夹…</translation>
    </message>
    <message>
        <source>Choose ComfyUI&apos;s folder, or another with models</source>
        <translation>请选择 ComfyUI 的文件夹或其他存放模型的文件夹</translation>
    </message>
    <message>
        <source>Download a model</source>
        <translation>下载模型</translation>
    </message>
    <message>
        <source>Asking for the list of files...</source>
        <translation>正在获取文件列表……</translation>
    </message>
    <message>
        <source>%1 of %2 downloaded</source>
        <translation>已下载 %1，共 %2</translation>
    </message>
    <message>
        <source>%1 · %2/s · %3 left</source>
        <translation>%1 · %2/s · 剩余 %3</translation>
    </message>
    <message>
        <source>Finetune</source>
        <translation>微调</translation>
    </message>
    <message>
        <source>Download</source>
        <translation>下载</translation>
    </message>
    <message>
        <source>Licence</source>
        <translation>许可协议</translation>
    </message>
    <message>
        <source>Waiting for the download before it</source>
        <translation>正在等待前一个下载完成</translation>
    </message>
    <message>
        <source>Scanned for models</source>
        <translation>会在此文件夹中查找模型</translation>
    </message>
    <message>
        <source>This folder is not there</source>
        <translation>此文件夹不存在</translation>
    </message>
    <message>
        <source>Stop scanning</source>
        <translation>不再扫描</translation>
    </message>
    <message>
        <source>Scanning...</source>
        <translation>正在扫描……</translation>
    </message>
    <message>
        <source>No models found yet</source>
        <translation>尚未找到模型</translation>
    </message>
    <message>
        <source>If you use ComfyUI, add its folder or drop it here: Danlu trains from the files that you already have.</source>
        <translation>如果你在使用 ComfyUI，请添加它的文件夹或将其拖到这里，丹炉可以直接用已有的文件训练。</translation>
    </message>
    <message>
        <source>History</source>
        <translation>历史任务</translation>
    </message>
    <message>
        <source>No jobs yet</source>
        <translation>还没有任务</translation>
    </message>
    <message>
        <source>Jobs appear here, and go on training when you close the window.</source>
        <translation>任务会显示在这里。关闭窗口后，训练仍会继续。</translation>
    </message>
    <message>
        <source>Open folder</source>
        <translation>打开文件夹</translation>
    </message>
    <message>
        <source>Remove from the list (keeps the files)</source>
        <translation>从列表中移除（保留文件）</translation>
    </message>
    <message>
        <source>Device %1</source>
        <translation>设备 %1</translation>
    </message>
    <message>
        <source>Loss</source>
        <translation>Loss 曲线</translation>
    </message>
    <message>
        <source>Peak memory per device</source>
        <translation>各设备峰值占用</translation>
    </message>
    <message>
        <source>latest %1 · smoothed %2</source>
        <translation>最新 %1 · 平滑 %2</translation>
    </message>
    <message>
        <source>Smoothed</source>
        <translation>平滑值</translation>
    </message>
    <message>
        <source>Open the log</source>
        <translation>打开日志</translation>
    </message>
    <message>
        <source>Preview now</source>
        <translation>立即预览</translation>
    </message>
    <message>
        <source>Save now</source>
        <translation>立即保存</translation>
    </message>
    <message>
        <source>Train more...</source>
        <translation>追加训练…</translation>
    </message>
    <message>
        <source>Train more</source>
        <translation>追加训练</translation>
    </message>
    <message>
        <source>All %1 warnings</source>
        <translation>全部 %1 条警告</translation>
    </message>
    <message>
        <source>Close</source>
        <translation>关闭</translation>
    </message>
    <message>
        <source>Start training</source>
        <translation>开始训练</translation>
    </message>
    <message>
        <source>Resume</source>
        <translation>恢复训练</translation>
    </message>
    <message>
        <source>Step %1 of %2</source>
        <translation>第 %1 / %2 步</translation>
    </message>
    <message>
        <source>saved at step %1</source>
        <translation>已保存到第 %1 步</translation>
    </message>
    <message>
        <source>about %1 left</source>
        <translation>还需约 %1</translation>
    </message>
    <message>
        <source>The engine ended unexpectedly. Resume goes on from step %1.</source>
        <translation>训练引擎意外退出。恢复训练后将从第 %1 步继续。</translation>
    </message>
    <message>
        <source>Copying the checkpoint...</source>
        <translation>正在复制存档……</translation>
    </message>
    <message>
        <source>%1 is gone. If you moved it, drop it on this window.</source>
        <translation>找不到 %1。如果已将它移到别处，请把它拖到此窗口中。</translation>
    </message>
    <message>
        <source>Prompt</source>
        <translation>提示词</translation>
    </message>
    <message>
        <source>No previews yet</source>
        <translation>还没有预览</translation>
    </message>
    <message>
        <source>The first one shows the model before training, so that you can see what it learns.</source>
        <translation>第一个预览展示训练前的模型，方便对比它学到了什么。</translation>
    </message>
    <message>
        <source>The next preview appears here</source>
        <translation>下一个预览将显示在这里</translation>
    </message>
    <message>
        <source>Danlu</source>
        <translation>丹炉</translation>
    </message>
    <message>
        <source>Home</source>
        <translation>首页</translation>
    </message>
    <message>
        <source>New job</source>
        <translation>新建任务</translation>
    </message>
    <message>
        <source>Language</source>
        <translation>语言</translation>
    </message>
    <message>
        <source>Appearance</source>
        <translation>外观</translation>
    </message>
    <message>
        <source>System theme</source>
        <translation>跟随系统</translation>
    </message>
    <message>
        <source>Light theme</source>
        <translation>浅色主题</translation>
    </message>
    <message>
        <source>Dark theme</source>
        <translation>深色主题</translation>
    </message>
    <message>
        <source>%1 free of %2</source>
        <translation>可用 %1，共 %2</translation>
    </message>
    <message>
        <source>New here? Begin with the starter</source>
        <translation>初次使用？从入门示例开始</translation>
    </message>
    <message>
        <source>The starter is a miniature model for learning the app: it draws only small coloured shapes. Teach it a new style in a few minutes, with no GPU and nothing to download.</source>
        <translation>入门示例是一个用来熟悉本软件的微型模型，只会画简单的彩色图形。几分钟就能教会它一种新风格，不需要 GPU，也不用下载任何东西。</translation>
    </message>
    <message>
        <source>Try the starter</source>
        <translation>试试入门示例</translation>
    </message>
    <message>
        <source>Finetune your own model</source>
        <translation>微调自己的模型</translation>
    </message>
    <message>
        <source>Video</source>
        <translation>视频</translation>
    </message>
    <message>
        <source>Speech</source>
        <translation>语音</translation>
    </message>
    <message>
        <source>Text</source>
        <translation>文本</translation>
    </message>
    <message>
        <source>A style</source>
        <translation>画风</translation>
    </message>
    <message>
        <source>A subject</source>
        <translation>人物或物体</translation>
    </message>
    <message>
        <source>A voice</source>
        <translation>声音</translation>
    </message>
    <message>
        <source>A way of writing</source>
        <translation>文风与回答</translation>
    </message>
    <message>
        <source>The last</source>
        <translation>最后一个</translation>
    </message>
    <message>
        <source>The best</source>
        <translation>最佳的一个</translation>
    </message>
    <message>
        <source>Average of the best</source>
        <translation>最佳几个的平均</translation>
    </message>
    <message>
        <source>PEFT adapter</source>
        <translation>PEFT 适配器</translation>
    </message>
    <message>
        <source>Merged model</source>
        <translation>合并后的模型</translation>
    </message>
    <message>
        <source>Compare and export step %1</source>
        <translation>对比并导出第 %1 步</translation>
    </message>
    <message>
        <source>Accuracy</source>
        <translation>准确率</translation>
    </message>
    <message>
        <source>All settings are the same.</source>
        <translation>所有设置都相同。</translation>
    </message>
    <message>
        <source>Back to the list</source>
        <translation>返回列表</translation>
    </message>
    <message>
        <source>Averages the weights of the checkpoints with the lowest validation loss.</source>
        <translation>对验证 Loss 最低的几个存档的权重取平均。</translation>
    </message>
    <message>
        <source>Reference</source>
        <translation>参考音频</translation>
    </message>
    <message>
        <source>Export...</source>
        <translation>导出…</translation>
    </message>
    <message>
        <source>Export as a merged model...</source>
        <translation>导出为合并后的模型…</translation>
    </message>
    <message>
        <source>Export the average of the best %1...</source>
        <translation>导出最佳 %1 个的平均…</translation>
    </message>
    <message>
        <source>This step has no saved weights to try a prompt on.</source>
        <translation>这一步没有保存权重，无法试用提示词。</translation>
    </message>
    <message>
        <source>Generating...</source>
        <translation>正在生成……</translation>
    </message>
    <message>
        <source>Click Generate to try this prompt here.</source>
        <translation>点击“生成”，在这里试用这条提示词。</translation>
    </message>
    <message>
        <source>Choose where to put the export</source>
        <translation>请选择导出位置</translation>
    </message>
    <message>
        <source>Exporting to %1. Keep the window open until it is done.</source>
        <translation>正在导出到 %1，完成前请不要关闭窗口。</translation>
    </message>
    <message>
        <source>Exported the average of steps %1 to %2.</source>
        <translation>已将第 %1 步的平均导出到 %2。</translation>
    </message>
    <message>
        <source>Show the result</source>
        <translation>查看结果</translation>
    </message>
    <message>
        <source>All previews start from the same seed. Choose one to bring it up below.</source>
        <translation>所有预览使用同一个随机种子。选中一个，即可在下方打开。</translation>
    </message>
    <message>
        <source>The model&apos;s reply</source>
        <translation>模型的回答</translation>
    </message>
    <message>
        <source>The reply is empty.</source>
        <translation>回答为空。</translation>
    </message>
    <message>
        <source>This preview&apos;s file is gone.</source>
        <translation>这个预览的文件已不存在。</translation>
    </message>
    <message>
        <source>You can no longer export them or branch from them, even the best.</source>
        <translation>删除后无法再导出，也无法从中分支，最佳存档也不例外。</translation>
    </message>
    <message>
        <source>Those made during training, and your trials.</source>
        <translation>训练中生成的预览和你试生成的内容。</translation>
    </message>
    <message>
        <source>Encoded data of all jobs</source>
        <translation>所有任务的编码缓存</translation>
    </message>
    <message>
        <source>It is encoded again when a job needs it.</source>
        <translation>任务需要时会重新编码。</translation>
    </message>
    <message>
        <source>This desktop has no program to open it with. It is at:</source>
        <translation>当前桌面没有能打开它的程序。它位于：</translation>
    </message>
    <message>
        <source>How a language model replies or writes. Use conversations or plain documents.</source>
        <translation>语言模型回答或写作的方式。请使用对话或纯文本文档。</translation>
    </message>
    <message>
        <source>Makes</source>
        <translation>生成内容</translation>
    </message>
    <message>
        <source>A voice model&apos;s folder, or the export of an earlier job.</source>
        <translation>语音模型的文件夹，或之前任务导出的模型。</translation>
    </message>
    <message>
        <source>A language model&apos;s folder in Hugging Face&apos;s format.</source>
        <translation>Hugging Face 格式的语言模型文件夹。</translation>
    </message>
    <message>
        <source>Choose the model&apos;s file</source>
        <translation>请选择模型文件</translation>
    </message>
    <message>
        <source>This job does not fit. Try a LoRA, or more devices.</source>
        <translation>显存不够用。请改用 LoRA，或增加设备。</translation>
    </message>
    <message>
        <source>Recordings</source>
        <translation>录音</translation>
    </message>
    <message>
        <source>Conversations and documents</source>
        <translation>对话和文档</translation>
    </message>
    <message>
        <source>Not chosen yet</source>
        <translation>尚未选择</translation>
    </message>
    <message>
        <source>Done at step %1. Your result, %2 in the job&apos;s folder, is step %3, which validated best.</source>
        <translation>已完成 %1 步训练。第 %3 步的验证 Loss 最低，已导出为任务文件夹中的 %2。</translation>
    </message>
    <message>
        <source>Done at step %1. Your result, %2 in the job&apos;s folder, is the average of steps %3.</source>
        <translation>已完成 %1 步训练。第 %3 步的平均已导出为任务文件夹中的 %2。</translation>
    </message>
    <message>
        <source>Encoding samples</source>
        <translation>编码样本</translation>
    </message>
    <message>
        <source>Welcome to Danlu</source>
        <translation>欢迎使用丹炉</translation>
    </message>
    <message>
        <source>Recent jobs</source>
        <translation>最近的任务</translation>
    </message>
    <message>
        <source>Looking at the hardware...</source>
        <translation>正在检测硬件……</translation>
    </message>
    <message>
        <source>GPUs: %1 · CPU cores: %2</source>
        <translation>%1 块 GPU · %2 个 CPU 核心</translation>
    </message>
    <message>
        <source>This computer</source>
        <translation>本机</translation>
    </message>
    <message>
        <source>%1: %2</source>
        <translation>%1：%2</translation>
    </message>
    <message>
        <source>Video player</source>
        <translation>视频播放器</translation>
    </message>
    <message>
        <source>Parameters</source>
        <translation>参数量</translation>
    </message>
    <message>
        <source>Usual clip size</source>
        <translation>常用视频尺寸</translation>
    </message>
    <message>
        <source>The starter</source>
        <translation>入门示例</translation>
    </message>
    <message>
        <source>Browse...</source>
        <translation>浏览…</translation>
    </message>
    <message>
        <source>Choose a model folder</source>
        <translation>选择模型文件夹</translation>
    </message>
    <message>
        <source>Checking the model...</source>
        <translation>正在检查模型……</translation>
    </message>
    <message>
        <source>This model is complete and ready to finetune.</source>
        <translation>模型完整，可以开始微调。</translation>
    </message>
    <message>
        <source>Part of this model is missing or cut off. Download it again.</source>
        <translation>模型有文件缺失或不完整，请重新下载。</translation>
    </message>
    <message>
        <source>Why</source>
        <translation>选择理由</translation>
    </message>
    <message>
        <source>Plan</source>
        <translation>训练方案</translation>
    </message>
    <message>
        <source>Working out what fits...</source>
        <translation>正在计算可行的方案……</translation>
    </message>
    <message>
        <source>This job does not fit. Try fewer frames or a smaller size.</source>
        <translation>显存不足以运行此任务，请减少帧数或缩小尺寸。</translation>
    </message>
    <message>
        <source>Change...</source>
        <translation>更改…</translation>
    </message>
    <message>
        <source>Choose where to keep jobs</source>
        <translation>选择存放任务的位置</translation>
    </message>
    <message>
        <source>Clip size</source>
        <translation>视频尺寸</translation>
    </message>
    <message>
        <source>One on each line</source>
        <translation>每行一条</translation>
    </message>
    <message>
        <source>Back</source>
        <translation>上一步</translation>
    </message>
    <message>
        <source>Next</source>
        <translation>下一步</translation>
    </message>
    <message>
        <source>%1 per step</source>
        <translation>每步 %1</translation>
    </message>
    <message>
        <source>Done at step %1. Your result is %2 in the job&apos;s folder.</source>
        <translation>已完成 %1 步训练，结果已导出为任务文件夹中的 %2。</translation>
    </message>
    <message>
        <source>Disk</source>
        <translation>磁盘</translation>
    </message>
    <message>
        <source>8-bit AdamW</source>
        <translation>8 位 AdamW</translation>
    </message>
    <message>
        <source>Uniform</source>
        <translation>均匀分布</translation>
    </message>
    <message>
        <source>Logit-normal</source>
        <translation>Logit 正态分布</translation>
    </message>
    <message>
        <source>Direct copies</source>
        <translation>直接复制</translation>
    </message>
    <message>
        <source>smoothed %1 · validation %2</source>
        <translation>平滑 %1 · 验证 %2</translation>
    </message>
    <message>
        <source>Validation</source>
        <translation>验证</translation>
    </message>
    <message>
        <source>%1...</source>
        <translation>%1…</translation>
    </message>
    <message>
        <source>It fits. Estimated time per step: %1.</source>
        <translation>可以训练。每步预计需要 %1。</translation>
    </message>
    <message>
        <source>File</source>
        <translation>文件</translation>
    </message>
    <message>
        <source>Picture</source>
        <translation>画面尺寸</translation>
    </message>
    <message>
        <source>Duration</source>
        <translation>时长</translation>
    </message>
    <message>
        <source>Trains as</source>
        <translation>训练尺寸</translation>
    </message>
    <message>
        <source>Tokens</source>
        <translation>token 数</translation>
    </message>
    <message>
        <source>Caption</source>
        <translation>标签</translation>
    </message>
    <message>
        <source>Held out</source>
        <translation>留作验证</translation>
    </message>
    <message>
        <source>Trimmed</source>
        <translation>已裁剪</translation>
    </message>
    <message>
        <source>Trains</source>
        <translation>参与训练</translation>
    </message>
    <message>
        <source>Clear the cache...</source>
        <translation>清空缓存…</translation>
    </message>
    <message>
        <source>Clear the cache</source>
        <translation>清空缓存</translation>
    </message>
    <message>
        <source>Jobs will encode their clips and captions again, which can take hours for a large dataset. Your own files stay as they are.</source>
        <translation>任务将重新编码视频和标签，数据集较大时可能需要数小时。原始文件不受影响。</translation>
    </message>
    <message>
        <source>Cache: %1</source>
        <translation>缓存：%1</translation>
    </message>
    <message>
        <source>Describe what it shows. Enter saves and goes to the next.</source>
        <translation>请描述画面内容。按回车键保存并转到下一个。</translation>
    </message>
    <message>
        <source>%1 characters</source>
        <translation>%1 个字符</translation>
    </message>
    <message>
        <source>%1; choose a model to count tokens</source>
        <translation>%1；选择底模后可统计 token</translation>
    </message>
    <message>
        <source>%1 of %2 tokens: the end is cut off</source>
        <translation>%1 / %2 个 token，末尾将被截断</translation>
    </message>
    <message>
        <source>%1 of %2 tokens</source>
        <translation>%1 / %2 个 token</translation>
    </message>
    <message>
        <source>%1, and %2 held out</source>
        <translation>%1，%2 个留作验证</translation>
    </message>
    <message>
        <source>Shown for the job&apos;s bucket table</source>
        <translation>按任务的分桶表显示</translation>
    </message>
    <message>
        <source>Edit the caption</source>
        <translation>编辑标签</translation>
    </message>
    <message>
        <source>Nothing here can be trained on yet. Choose an item to see why.</source>
        <translation>目前还没有可用于训练的文件，请选中一个文件查看原因。</translation>
    </message>
    <message>
        <source>You had typed: %1</source>
        <translation>刚才输入的内容：%1</translation>
    </message>
    <message>
        <source>Buckets</source>
        <translation>分桶</translation>
    </message>
    <message>
        <source>Samples by width × height × frames</source>
        <translation>按宽 × 高 × 帧数统计的样本数</translation>
    </message>
    <message>
        <source>Durations</source>
        <translation>时长分布</translation>
    </message>
    <message>
        <source>Items that train</source>
        <translation>参与训练的文件数</translation>
    </message>
    <message>
        <source>Others</source>
        <translation>其他</translation>
    </message>
    <message>
        <source>Images</source>
        <translation>图片</translation>
    </message>
    <message>
        <source>Under %1 s</source>
        <translation>不足 %1 秒</translation>
    </message>
    <message>
        <source>%1 s or more</source>
        <translation>%1 秒及以上</translation>
    </message>
    <message>
        <source>%1 to %2 s</source>
        <translation>%1 至 %2 秒</translation>
    </message>
    <message>
        <source>Captions...</source>
        <translation>批量改标签…</translation>
    </message>
    <message>
        <source>Undo</source>
        <translation>撤销</translation>
    </message>
    <message>
        <source>Redo</source>
        <translation>重做</translation>
    </message>
    <message>
        <source>A held-out item is used for validation instead of training.</source>
        <translation>留作验证的文件只用于计算验证 Loss，不参与训练。</translation>
    </message>
    <message>
        <source>Select all</source>
        <translation>全选</translation>
    </message>
    <message>
        <source>Exclude or include</source>
        <translation>排除或恢复</translation>
    </message>
    <message>
        <source>Hold out or take back</source>
        <translation>留作验证或取消</translation>
    </message>
    <message>
        <source>Find</source>
        <translation>查找</translation>
    </message>
    <message>
        <source>Replace with</source>
        <translation>替换为</translation>
    </message>
    <message>
        <source>Match case</source>
        <translation>区分大小写</translation>
    </message>
    <message>
        <source>Trigger word</source>
        <translation>触发词</translation>
    </message>
    <message>
        <source>Saving...</source>
        <translation>正在保存……</translation>
    </message>
    <message>
        <source>%1 of %2 selected</source>
        <translation>已选 %1 / %2 个</translation>
    </message>
    <message>
        <source>Include</source>
        <translation>恢复</translation>
    </message>
    <message>
        <source>Exclude</source>
        <translation>排除</translation>
    </message>
    <message>
        <source>Take back</source>
        <translation>取消验证</translation>
    </message>
    <message>
        <source>Hold out</source>
        <translation>留作验证</translation>
    </message>
    <message>
        <source>Replace in %1</source>
        <translation>替换 %1 条</translation>
    </message>
    <message>
        <source>Add to %1</source>
        <translation>添加到 %1 条</translation>
    </message>
    <message>
        <source>Grid</source>
        <translation>网格</translation>
    </message>
    <message>
        <source>Table</source>
        <translation>表格</translation>
    </message>
    <message>
        <source>Search names and captions</source>
        <translation>搜索文件名和标签</translation>
    </message>
    <message>
        <source>Filter</source>
        <translation>筛选</translation>
    </message>
    <message>
        <source>Order</source>
        <translation>排序</translation>
    </message>
    <message>
        <source>Reverse the order</source>
        <translation>反转顺序</translation>
    </message>
    <message>
        <source>All items</source>
        <translation>全部</translation>
    </message>
    <message>
        <source>Any problem</source>
        <translation>有问题</translation>
    </message>
    <message>
        <source>%1 (%2)</source>
        <translation>%1（%2）</translation>
    </message>
    <message>
        <source>Nothing matches</source>
        <translation>没有符合条件的文件</translation>
    </message>
    <message>
        <source>Change the search or the filter.</source>
        <translation>请修改搜索词或筛选条件。</translation>
    </message>
    <message>
        <source>%1, the first of %2 samples</source>
        <translation>%1，共 %2 段中的第一段</translation>
    </message>
    <message>
        <source>Validates as %1</source>
        <translation>验证尺寸：%1</translation>
    </message>
    <message>
        <source>Trains as %1</source>
        <translation>训练尺寸：%1</translation>
    </message>
    <message>
        <source>%1 (%2 usable at %3 fps)</source>
        <translation>%1（每秒 %3 帧时可用 %2 帧）</translation>
    </message>
    <message>
        <source>As trained</source>
        <translation>训练画面</translation>
    </message>
    <message>
        <source>Original</source>
        <translation>原始画面</translation>
    </message>
    <message>
        <source>Start of the trim, in seconds</source>
        <translation>裁剪起点（秒）</translation>
    </message>
    <message>
        <source>End of the trim, in seconds</source>
        <translation>裁剪终点（秒）</translation>
    </message>
    <message>
        <source>Sort: %1</source>
        <translation>排序：%1</translation>
    </message>
    <message>
        <source>Text encoding</source>
        <translation>文本编码</translation>
    </message>
    <message>
        <source>Choose an encoding...</source>
        <translation>请选择编码……</translation>
    </message>
    <message>
        <source>The encoding of %1 is not certain. Choose the one in which it reads right.</source>
        <translation>无法确定 %1 的编码，请选择显示正常的那一项。</translation>
    </message>
    <message>
        <source>Text that is not Unicode is read as %1.</source>
        <translation>非 Unicode 文本按 %1 读取。</translation>
    </message>
    <message>
        <source>One caption for all...</source>
        <translation>设置默认标签……</translation>
    </message>
    <message>
        <source>Caption for items without one</source>
        <translation>默认标签</translation>
    </message>
    <message>
        <source>A trigger word, for example. Left empty, they train without a caption. No file is changed.</source>
        <translation>例如触发词。留空则不带标签训练。不会改动任何文件。</translation>
    </message>
    <message>
        <source>Items without a caption train with an empty one.</source>
        <translation>没有标签的素材以空标签训练。</translation>
    </message>
    <message>
        <source>Items without a caption train as: %1</source>
        <translation>没有标签的素材使用此标签训练：%1</translation>
    </message>
    <message>
        <source>Makes the recording whole again. Corrected transcripts are kept, and come back when you split it again.</source>
        <translation>将录音恢复为整条。已修改的文本会保留，再次切分时即可找回。</translation>
    </message>
    <message>
        <source>Step %1 (finished result)</source>
        <translation>第 %1 步（训练结果）</translation>
    </message>
    <message>
        <source>Average of steps %1 (finished result)</source>
        <translation>第 %1 步的平均（训练结果）</translation>
    </message>
    <message>
        <source>Only their optimizer state goes. Their LoRAs stay.</source>
        <translation>只删除其中的优化器状态，LoRA 会保留。</translation>
    </message>
    <message>
        <source>Saved LoRAs</source>
        <translation>已保存的 LoRA</translation>
    </message>
    <message>
        <source>You can no longer compare or export those steps.</source>
        <translation>删除后无法再对比或导出这些步的结果。</translation>
    </message>
    <message>
        <source>Earlier results</source>
        <translation>较早的训练结果</translation>
    </message>
    <message>
        <source>What the job had finished with before you trained more.</source>
        <translation>追加训练之前，任务完成时得到的结果。</translation>
    </message>
    <message>
        <source>Danlu&apos;s own fast routines work on this hardware</source>
        <translation>丹炉自带的加速算子在本机上运行正常</translation>
    </message>
    <message>
        <source>Speeds are measured, for better forecasts of time</source>
        <translation>已测得实际速度，耗时预估会更准确</translation>
    </message>
    <message>
        <source>Every kind of model gives the same results as on the CPU</source>
        <translation>各类模型的结果都与 CPU 一致</translation>
    </message>
    <message>
        <source>Saving memory does not change the result</source>
        <translation>节省显存的各项手段不改变结果</translation>
    </message>
    <message>
        <source>The devices exchange data correctly</source>
        <translation>设备之间的数据传输正确</translation>
    </message>
    <message>
        <source>Training takes as much memory as Danlu predicts</source>
        <translation>训练占用的显存与丹炉的预估相符</translation>
    </message>
    <message>
        <source>A job goes on after a crash, and after running out of memory</source>
        <translation>崩溃或显存不足之后，任务都能继续</translation>
    </message>
    <message>
        <source>Start the check</source>
        <translation>开始检查</translation>
    </message>
    <message>
        <source>Show the report</source>
        <translation>查看报告</translation>
    </message>
    <message>
        <source>Check this computer</source>
        <translation>检查本机</translation>
    </message>
    <message>
        <source>Danlu trains small models of every kind on this computer&apos;s GPUs, and compares the results with the CPU&apos;s. This takes some minutes, and downloads nothing.</source>
        <translation>丹炉会在本机的 GPU 上训练各类小模型，并把结果与 CPU 对比。整个过程需要几分钟，无需下载。</translation>
    </message>
    <message>
        <source>%1 of %2 failed</source>
        <translation>%2 项中有 %1 项未通过</translation>
    </message>
    <message>
        <source>Passed</source>
        <translation>通过</translation>
    </message>
    <message>
        <source>Checking</source>
        <translation>正在检查</translation>
    </message>
    <message>
        <source>This computer trains correctly: all %1 checks passed.</source>
        <translation>本机可以正确训练：%1 项检查全部通过。</translation>
    </message>
    <message>
        <source>Some checks failed, so training here may give wrong results or stop. Update the NVIDIA driver and check again. If they still fail, attach selftest.json to a bug report; it holds no private data.</source>
        <translation>部分检查未通过，在本机训练可能得到错误结果或中途停止。请更新 NVIDIA 驱动后重新检查；若仍未通过，请在反馈问题时附上 selftest.json，其中不含隐私数据。</translation>
    </message>
    <message>
        <source>Before the first job on these GPUs, check this computer. It takes some minutes, and can save you a wasted night.</source>
        <translation>首次用这些 GPU 训练之前，建议先检查本机。只需几分钟，可以避免白跑一整夜。</translation>
    </message>
    <message>
        <source>The last check of these GPUs found faults.</source>
        <translation>上次检查发现这些 GPU 存在问题。</translation>
    </message>
    <message>
        <source>Samples</source>
        <translation>样本数</translation>
    </message>
    <message>
        <source>Result of %1</source>
        <translation>%1 的训练结果</translation>
    </message>
    <message>
        <source>tomorrow %1</source>
        <translation>明天 %1</translation>
    </message>
    <message>
        <source>d MMM, HH:mm</source>
        <translation>M月d日 HH:mm</translation>
    </message>
    <message>
        <source>Confidence</source>
        <translation>置信度</translation>
    </message>
    <message>
        <source>Unsure draft</source>
        <translation>草稿存疑</translation>
    </message>
    <message>
        <source>Draft</source>
        <translation>草稿</translation>
    </message>
    <message>
        <source>Trains at %1</source>
        <translation>训练规格：%1</translation>
    </message>
    <message>
        <source>Drop a folder of pictures here</source>
        <translation>把图片文件夹拖到这里</translation>
    </message>
    <message>
        <source>Danlu can write their captions, or reads them from .txt files of the same names. Your pictures are never changed.</source>
        <translation>丹炉可以自动打标，也能读取同名 .txt 中的标签。不会改动你的图片。</translation>
    </message>
    <message>
        <source>Samples by width × height</source>
        <translation>按宽 × 高统计的样本数</translation>
    </message>
    <message>
        <source>Flag blurred, dark and nearly duplicate pictures</source>
        <translation>标出模糊、过暗和近似重复的图片</translation>
    </message>
    <message>
        <source>Image</source>
        <translation>图片</translation>
    </message>
    <message>
        <source>Time that trains: %1</source>
        <translation>可训练时长（按说话人） %1</translation>
    </message>
    <message>
        <source>Drop a recording, or a folder of them, here</source>
        <translation>把录音，或存放录音的文件夹拖到这里</translation>
    </message>
    <message>
        <source>Danlu can cut them into sentences and transcribe them. It also reads .txt files, subtitles, and Kaldi, LJSpeech or GPT-SoVITS lists. Your files are never changed.</source>
        <translation>丹炉可以按句切分并转写，也能读取 .txt、字幕，以及 Kaldi、LJSpeech、GPT-SoVITS 的标注列表。不会改动你的文件。</translation>
    </message>
    <message>
        <source>Cut long recordings into parts</source>
        <translation>把长录音切成片段</translation>
    </message>
    <message>
        <source>Write the missing transcripts</source>
        <translation>为没有文本的录音自动转写</translation>
    </message>
    <message>
        <source>Larger models get more words right, above all in Chinese. With a model, long recordings are cut at their sentences, and without one at their pauses.</source>
        <translation>模型越大错字越少，中文尤其明显。使用模型时，长录音按句切分；不用模型则按停顿切分。</translation>
    </message>
    <message>
        <source>Trains at up to %1, at %2 fps</source>
        <translation>训练规格：最大 %1，%2 fps</translation>
    </message>
    <message>
        <source>Drop a video, or a folder of videos and pictures, here</source>
        <translation>把视频，或存放视频和图片的文件夹拖到这里</translation>
    </message>
    <message>
        <source>Danlu can split them into scenes and write captions. It also reads .txt files of the same names, and other trainers&apos; lists. Your files are never changed.</source>
        <translation>丹炉可以切分镜头、自动打标，也能读取同名 .txt 和其他训练器的标注列表。不会改动你的文件。</translation>
    </message>
    <message>
        <source>Split videos into their scenes</source>
        <translation>把视频按镜头切分</translation>
    </message>
    <message>
        <source>Flag blurred, frozen, dark and nearly duplicate items</source>
        <translation>标出模糊、静止、过暗和近似重复的素材</translation>
    </message>
    <message>
        <source>Write the missing captions</source>
        <translation>为没有标签的素材自动打标</translation>
    </message>
    <message>
        <source>Qwen3-VL follows the goal, in English or Chinese. SmolVLM2 is small enough for a CPU, and writes only plain English descriptions.</source>
        <translation>Qwen3-VL 能按目标写中文或英文标签。SmolVLM2 较小，CPU 也能运行，但只会写简单的英文描述。</translation>
    </message>
    <message>
        <source>Time</source>
        <translation>用时</translation>
    </message>
    <message>
        <source>epoch %1 of %2</source>
        <translation>第 %1 / %2 轮</translation>
    </message>
    <message>
        <source>%1 devices</source>
        <translation>%1 个设备</translation>
    </message>
    <message>
        <source>Training part %1 of 2: %2</source>
        <translation>正在训练第 %1 / 2 部分：%2</translation>
    </message>
    <message>
        <source>%1 so far</source>
        <translation>已用 %1</translation>
    </message>
    <message>
        <source>takes about %1</source>
        <translation>约需 %1</translation>
    </message>
    <message>
        <source>Starts after %1</source>
        <translation>等 %1 结束后开始</translation>
    </message>
    <message>
        <source>Downloading %1: %2 of %3</source>
        <translation>正在下载 %1：%2 / %3</translation>
    </message>
    <message>
        <source>The download of %1 failed, and will be tried again</source>
        <translation>%1 下载失败，稍后自动重试</translation>
    </message>
    <message>
        <source>Waits for the download of %1</source>
        <translation>等待 %1 下载完成</translation>
    </message>
    <message>
        <source>Sweep: %1</source>
        <translation>参数对比：%1</translation>
    </message>
    <message>
        <source>Running and queued</source>
        <translation>训练中与排队中</translation>
    </message>
    <message>
        <source>Branched from %1 at step %2</source>
        <translation>分支自 %1 的第 %2 步</translation>
    </message>
    <message>
        <source>Curves and settings</source>
        <translation>曲线与设置</translation>
    </message>
    <message>
        <source>Tick two or more jobs to compare their previews, curves and settings.</source>
        <translation>勾选两个或更多任务，即可对比它们的预览、曲线和设置。</translation>
    </message>
    <message>
        <source>Delete with its files...</source>
        <translation>删除任务及其文件…</translation>
    </message>
    <message>
        <source>Deleting...</source>
        <translation>正在删除……</translation>
    </message>
    <message>
        <source>Delete the job</source>
        <translation>删除任务</translation>
    </message>
    <message>
        <source>Delete %1?</source>
        <translation>删除 %1？</translation>
    </message>
    <message>
        <source>Its results, checkpoints and previews go, the starred ones too, and this cannot be undone. Your dataset, what you exported or sent elsewhere, and your own files in its folder stay.</source>
        <translation>训练结果、存档（包括已加星标的）和预览都会删除，且无法恢复。数据集、已导出或发送到别处的文件，以及你自己放进任务文件夹的文件都会保留。</translation>
    </message>
    <message>
        <source>The job is deleted. Files that are yours, or that are still needed, stay in %1.</source>
        <translation>任务已删除。你自己的文件和仍被使用的文件保留在 %1。</translation>
    </message>
    <message>
        <source>The files that %1 builds on stay.</source>
        <translation>%1 用到的文件会保留。</translation>
    </message>
    <message>
        <source>Change the settings</source>
        <translation>修改设置</translation>
    </message>
    <message>
        <source>Save</source>
        <translation>保存</translation>
    </message>
    <message>
        <source>The job goes on from its last checkpoint with these. For another model, dataset or rank, clone it.</source>
        <translation>任务将按这些设置从最新的存档继续。如需更换底模、数据集或 Rank，请复制为新任务。</translation>
    </message>
    <message>
        <source>The result of step %1 is kept.</source>
        <translation>第 %1 步的结果会保留。</translation>
    </message>
    <message>
        <source>Go on until step:</source>
        <translation>继续训练到第几步：</translation>
    </message>
    <message>
        <source>Each step</source>
        <translation>每一步</translation>
    </message>
    <message>
        <source>Change settings...</source>
        <translation>修改设置…</translation>
    </message>
    <message>
        <source>Compare the sweep</source>
        <translation>对比这组任务</translation>
    </message>
    <message>
        <source>Hear the voice</source>
        <translation>试听声音</translation>
    </message>
    <message>
        <source>took %1</source>
        <translation>用时 %1</translation>
    </message>
    <message>
        <source>Size of the previews</source>
        <translation>预览大小</translation>
    </message>
    <message>
        <source>Before the branch (step %1)</source>
        <translation>分支前（第 %1 步）</translation>
    </message>
    <message>
        <source>Download now</source>
        <translation>立即下载</translation>
    </message>
    <message>
        <source>How strongly the LoRA applies. 1 is as it was trained.</source>
        <translation>LoRA 的作用强度，1 表示与训练时相同。</translation>
    </message>
    <message>
        <source>Strength</source>
        <translation>强度</translation>
    </message>
    <message>
        <source>Earlier trials</source>
        <translation>之前的生成记录</translation>
    </message>
    <message>
        <source>Seed</source>
        <translation>种子</translation>
    </message>
    <message>
        <source>strength %1</source>
        <translation>强度 %1</translation>
    </message>
    <message>
        <source>seed %1</source>
        <translation>种子 %1</translation>
    </message>
    <message>
        <source>Another take</source>
        <translation>再读一遍</translation>
    </message>
    <message>
        <source>Save as...</source>
        <translation>另存为…</translation>
    </message>
    <message>
        <source>Type a sentence, and press Enter</source>
        <translation>输入一句话，按 Enter 试听</translation>
    </message>
    <message>
        <source>What it says appears here.</source>
        <translation>生成的语音会显示在这里。</translation>
    </message>
    <message>
        <source>Earlier sentences</source>
        <translation>试听记录</translation>
    </message>
    <message>
        <source>To use the voice in CosyVoice or another program, give it this folder as its model: %1</source>
        <translation>要在 CosyVoice 或其他程序中使用这个声音，请把这个文件夹设为模型目录：%1</translation>
    </message>
    <message>
        <source>Speak</source>
        <translation>朗读</translation>
    </message>
    <message>
        <source>The voice can speak once a checkpoint is saved.</source>
        <translation>保存第一个存档后即可试听。</translation>
    </message>
    <message>
        <source>Save the recording</source>
        <translation>保存语音</translation>
    </message>
    <message>
        <source>Remove the star</source>
        <translation>取消星标</translation>
    </message>
    <message>
        <source>Star this checkpoint, so that it is always kept</source>
        <translation>加星标，始终保留这个存档</translation>
    </message>
    <message>
        <source>Loading the model...</source>
        <translation>正在加载模型……</translation>
    </message>
    <message>
        <source>Finetune video, image, voice and text models on your own GPUs.</source>
        <translation>用自己的 GPU 微调视频、图像、语音和文本模型。</translation>
    </message>
    <message>
        <source>All previews start from the same seed. Choose one, and turn the wheel over it to zoom.</source>
        <translation>所有预览使用同一个种子。点选一张，在大图上滚动滚轮即可缩放。</translation>
    </message>
    <message>
        <source>Help</source>
        <translation>帮助</translation>
    </message>
    <message>
        <source>Topics</source>
        <translation>目录</translation>
    </message>
    <message>
        <source>The manual is not in %1. Install Danlu again.</source>
        <translation>%1 中没有手册，请重新安装丹炉。</translation>
    </message>
    <message>
        <source>Danlu %1</source>
        <translation>丹炉 %1</translation>
    </message>
    <message>
        <source>Job list</source>
        <translation>任务列表</translation>
    </message>
    <message>
        <source>Folder for new jobs</source>
        <translation>新任务的存放位置</translation>
    </message>
    <message>
        <source>ComfyUI&apos;s LoRA folder</source>
        <translation>ComfyUI 的 LoRA 文件夹</translation>
    </message>
    <message>
        <source>%1 left</source>
        <translation>还剩 %1</translation>
    </message>
    <message>
        <source>Waits for its model</source>
        <translation>等待模型下载</translation>
    </message>
    <message>
        <source>Choose a model and a folder of clips, pictures, recordings or texts. Danlu works out the settings that fit your cards, and shows previews while it trains.</source>
        <translation>选择一个底模，再选一个放有视频、图片、录音或文本的文件夹。丹炉会算出适合你显卡的设置，并在训练过程中显示预览。</translation>
    </message>
    <message>
        <source>No NVIDIA GPU was found. The starter and small text models train on the CPU; the others need a GPU.</source>
        <translation>未检测到 NVIDIA GPU。入门示例和小型文本模型可以用 CPU 训练，其他模型需要 GPU。</translation>
    </message>
    <message>
        <source>ends at %1</source>
        <translation>预计 %1 完成</translation>
    </message>
    <message>
        <source>all done by %1</source>
        <translation>预计 %1 全部完成</translation>
    </message>
    <message>
        <source>Take out of the job</source>
        <translation>从任务中移除</translation>
    </message>
    <message>
        <source>Datasets of this job</source>
        <translation>本任务的数据集</translation>
    </message>
    <message>
        <source>Choose a video, a recording, a list or a file of texts</source>
        <translation>选择视频、录音、标注列表或文本文件</translation>
    </message>
    <message>
        <source>Prepare this dataset</source>
        <translation>一键整理数据集</translation>
    </message>
    <message>
        <source>Size and repeats</source>
        <translation>尺寸与重复</translation>
    </message>
    <message>
        <source>More for this dataset</source>
        <translation>数据集的更多操作</translation>
    </message>
    <message>
        <source>Add another folder to the job...</source>
        <translation>为任务再添加一个文件夹…</translation>
    </message>
    <message>
        <source>Take back all drafts</source>
        <translation>撤回全部草稿</translation>
    </message>
    <message>
        <source>Make all split files whole again</source>
        <translation>取消全部切分</translation>
    </message>
    <message>
        <source>Export as files for other trainers...</source>
        <translation>导出为文件，供其他训练器使用…</translation>
    </message>
    <message>
        <source>Export as SRT subtitles...</source>
        <translation>导出为 SRT 字幕…</translation>
    </message>
    <message>
        <source>Export as VTT subtitles...</source>
        <translation>导出为 VTT 字幕…</translation>
    </message>
    <message>
        <source>Export to which folder?</source>
        <translation>导出到哪个文件夹？</translation>
    </message>
    <message>
        <source>Replace</source>
        <translation>替换</translation>
    </message>
    <message>
        <source>Add</source>
        <translation>添加</translation>
    </message>
    <message>
        <source>Pictures: %1</source>
        <translation>图片 %1 张</translation>
    </message>
    <message>
        <source>Items: %1</source>
        <translation>共 %1 条</translation>
    </message>
    <message>
        <source>Clips: %1</source>
        <translation>视频 %1 段</translation>
    </message>
    <message>
        <source>Resolutions</source>
        <translation>分辨率</translation>
    </message>
    <message>
        <source>Width</source>
        <translation>宽度</translation>
    </message>
    <message>
        <source>Height</source>
        <translation>高度</translation>
    </message>
    <message>
        <source>Frames</source>
        <translation>帧数</translation>
    </message>
    <message>
        <source>Confirm</source>
        <translation>确认</translation>
    </message>
    <message>
        <source>Restore</source>
        <translation>还原</translation>
    </message>
    <message>
        <source>Draft, %1% sure</source>
        <translation>草稿，置信度 %1%</translation>
    </message>
    <message>
        <source>Written by %1</source>
        <translation>由 %1 生成</translation>
    </message>
    <message>
        <source>Takes the draft back. There was no text before it.</source>
        <translation>撤回这条草稿。此前没有文字。</translation>
    </message>
    <message>
        <source>Brings back: %1</source>
        <translation>还原为：%1</translation>
    </message>
    <message>
        <source>Looking for models...</source>
        <translation>正在查找模型……</translation>
    </message>
    <message>
        <source>Model</source>
        <translation>模型</translation>
    </message>
    <message>
        <source>Address</source>
        <translation>接口地址</translation>
    </message>
    <message>
        <source>For Ollama: http://localhost:11434</source>
        <translation>Ollama 填 http://localhost:11434</translation>
    </message>
    <message>
        <source>Its model</source>
        <translation>模型名称</translation>
    </message>
    <message>
        <source>The name of a model that can see pictures</source>
        <translation>需要是能识图的模型</translation>
    </message>
    <message>
        <source>API key</source>
        <translation>API 密钥</translation>
    </message>
    <message>
        <source>If it needs one. Danlu does not store it.</source>
        <translation>不需要则留空。丹炉不会保存密钥。</translation>
    </message>
    <message>
        <source>%1, on this computer</source>
        <translation>%1，已下载</translation>
    </message>
    <message>
        <source>%1, %2 to download</source>
        <translation>%1，需下载 %2</translation>
    </message>
    <message>
        <source>%1 (recommended)</source>
        <translation>%1（推荐）</translation>
    </message>
    <message>
        <source>From a folder...</source>
        <translation>从文件夹选择…</translation>
    </message>
    <message>
        <source>At an OpenAI-compatible address...</source>
        <translation>使用 OpenAI 兼容接口…</translation>
    </message>
    <message>
        <source>Choose the model&apos;s folder</source>
        <translation>选择模型所在的文件夹</translation>
    </message>
    <message>
        <source>Stop</source>
        <translation>停止</translation>
    </message>
    <message>
        <source>Show all...</source>
        <translation>查看全部…</translation>
    </message>
    <message>
        <source>Go on</source>
        <translation>继续</translation>
    </message>
    <message>
        <source>%1, about %2 left</source>
        <translation>%1，还需约 %2</translation>
    </message>
    <message>
        <source>Waiting in the queue. Drafting starts when a device is free.</source>
        <translation>正在排队，有空闲设备后即开始。</translation>
    </message>
    <message>
        <source>Stopping...</source>
        <translation>正在停止……</translation>
    </message>
    <message>
        <source>Stopped. What was done so far is kept.</source>
        <translation>已停止，已完成的部分会保留。</translation>
    </message>
    <message>
        <source>Passed over: %1. %2</source>
        <translation>已跳过 %1 个：%2</translation>
    </message>
    <message>
        <source>Files that were passed over</source>
        <translation>已跳过的文件</translation>
    </message>
    <message>
        <source>Detect it</source>
        <translation>自动识别</translation>
    </message>
    <message>
        <source>Your videos, pictures and recordings are not changed. What a model writes is marked as a draft, and can be taken back.</source>
        <translation>不会改动你的视频、图片和录音。模型写的内容会标为草稿，随时可以撤回。</translation>
    </message>
    <message>
        <source>Also replace the texts that are there, mine included</source>
        <translation>同时覆盖已有的文字（包括我自己写的）</translation>
    </message>
    <message>
        <source>A style: say what is shown, not how it looks</source>
        <translation>画风：只写画面内容，不写风格</translation>
    </message>
    <message>
        <source>A subject: name it by the trigger word, not by its looks</source>
        <translation>人物或物体：用触发词指代，不写外观</translation>
    </message>
    <message>
        <source>A motion: describe the scene, not the motion</source>
        <translation>动作：只写场景，不写动作</translation>
    </message>
    <message>
        <source>Anything: describe all of it</source>
        <translation>不限：完整描述</translation>
    </message>
    <message>
        <source>Every caption will hold it</source>
        <translation>每条标签都会带上它</translation>
    </message>
    <message>
        <source>Instruction</source>
        <translation>自定义指令</translation>
    </message>
    <message>
        <source>Optional: your own, in place of the goal and the language</source>
        <translation>选填，填写后将取代上面的目标和语言</translation>
    </message>
    <message>
        <source>Prepare</source>
        <translation>开始整理</translation>
    </message>
    <message>
        <source>Download %1 and prepare</source>
        <translation>下载 %1 并整理</translation>
    </message>
    <message>
        <source>Send and prepare</source>
        <translation>发送并整理</translation>
    </message>
    <message>
        <source>Proofread</source>
        <translation>逐条校对</translation>
    </message>
    <message>
        <source>Confirm all</source>
        <translation>全部确认</translation>
    </message>
    <message>
        <source>Show flagged</source>
        <translation>查看问题素材</translation>
    </message>
    <message>
        <source>Exclude flagged</source>
        <translation>排除问题素材</translation>
    </message>
    <message>
        <source>Drafts to proofread: %1.</source>
        <translation>%1 条草稿待校对。</translation>
    </message>
    <message>
        <source>Flagged as poor or repeated: %1.</source>
        <translation>%1 个素材画质差或重复。</translation>
    </message>
    <message>
        <source>Drafts</source>
        <translation>草稿</translation>
    </message>
    <message>
        <source>Flagged</source>
        <translation>画质差或重复</translation>
    </message>
    <message>
        <source>Left out for lack of a caption: %1. Prepare this dataset to have them written.</source>
        <translation>%1 个素材没有标签，暂不参与训练。点击“一键整理数据集”可自动打标。</translation>
    </message>
    <message>
        <source>Left out for lack of a transcript: %1. Prepare this dataset to have them written.</source>
        <translation>%1 条录音没有文本，暂不参与训练。点击“一键整理数据集”可自动转写。</translation>
    </message>
    <message>
        <source>A folder, or one long video or recording. Danlu can split them and write their captions or transcripts, and reads other trainers&apos; lists. Your files are never changed.</source>
        <translation>可以是文件夹，也可以是一段长视频或长录音。丹炉可以切分、打标和转写，也能读取其他训练器的标注列表。不会改动你的文件。</translation>
    </message>
    <message>
        <source>Recent...</source>
        <translation>最近使用…</translation>
    </message>
    <message>
        <source>Recordings left out for lasting over 30 seconds: %1. Prepare this dataset to cut them at their sentences.</source>
        <translation>%1 条录音超过 30 秒，暂不参与训练。点击“一键整理数据集”可按句切分。</translation>
    </message>
    <message>
        <source>Timeline</source>
        <translation>时间轴</translation>
    </message>
    <message>
        <source>Drag a cut to move it, and double-click to add one. The wheel zooms.
Keys: the arrows step, C cuts, Delete removes the nearest cut, and [ and ] move this item&apos;s start and end to the playhead.</source>
        <translation>拖动切点可移动，双击可添加切点，滚轮可缩放。
按键：方向键微调，C 切开，Delete 删除最近的切点，[ 和 ] 把本段的起点、终点移到播放头处。</translation>
    </message>
    <message>
        <source>Remove cut</source>
        <translation>删除切点</translation>
    </message>
    <message>
        <source>Cut here</source>
        <translation>在此切开</translation>
    </message>
    <message>
        <source>Divides the item at the playhead. The file stays as it is.</source>
        <translation>在播放头处一分为二，不会改动原文件。</translation>
    </message>
    <message>
        <source>Joins the two items at the cut nearest to the playhead, with both their texts.</source>
        <translation>合并离播放头最近的切点两侧的片段，两段文字都会保留。</translation>
    </message>
    <message>
        <source>Zoom out</source>
        <translation>缩小</translation>
    </message>
    <message>
        <source>Zoom in</source>
        <translation>放大</translation>
    </message>
    <message>
        <source>Trim</source>
        <translation>截取（秒）</translation>
    </message>
    <message>
        <source>Uncrop</source>
        <translation>取消裁切</translation>
    </message>
    <message>
        <source>Size</source>
        <translation>尺寸</translation>
    </message>
    <message>
        <source>This job does not fit. Try lower resolutions.</source>
        <translation>这个任务放不下，请试试更低的分辨率。</translation>
    </message>
    <message>
        <source>Pictures</source>
        <translation>图片</translation>
    </message>
    <message>
        <source>Makers&apos; files · %1</source>
        <translation>官方文件 · %1</translation>
    </message>
    <message>
        <source>%1, less exact · %2</source>
        <translation>%1，精度略低 · %2</translation>
    </message>
    <message>
        <source>Choose where to keep downloaded models</source>
        <translation>选择模型的下载位置</translation>
    </message>
    <message>
        <source>Downloads go here · %1 free</source>
        <translation>下载位置 · 剩余 %1</translation>
    </message>
    <message>
        <source>Files to download</source>
        <translation>要下载的文件</translation>
    </message>
    <message>
        <source>All of its files</source>
        <translation>仓库中的全部文件</translation>
    </message>
    <message>
        <source>Nothing matches. To download another model, type its repository as owner/name.</source>
        <translation>没有匹配的模型。要下载其他模型，请按“作者/名称”输入仓库名。</translation>
    </message>
    <message>
        <source>A mirror, such as https://hf-mirror.com</source>
        <translation>镜像，如 https://hf-mirror.com</translation>
    </message>
    <message>
        <source>Search, or type any repository</source>
        <translation>搜索，或输入任意仓库名</translation>
    </message>
    <message>
        <source>All kinds</source>
        <translation>全部类型</translation>
    </message>
    <message>
        <source>Cards to plan for</source>
        <translation>按指定显卡估算</translation>
    </message>
    <message>
        <source>Number of cards</source>
        <translation>显卡数量</translation>
    </message>
    <message>
        <source>%1 GB RAM</source>
        <translation>%1 GB 内存</translation>
    </message>
    <message>
        <source>This RAM</source>
        <translation>本机内存</translation>
    </message>
    <message>
        <source>Save as a preset</source>
        <translation>存为预设</translation>
    </message>
    <message>
        <source>A preset keeps the goal, the model and what you set. Its name:</source>
        <translation>预设会保存目标、底模和你改过的设置。名称：</translation>
    </message>
    <message>
        <source>Replace the preset %1?</source>
        <translation>要覆盖预设 %1 吗？</translation>
    </message>
    <message>
        <source>Saved as the preset %1.</source>
        <translation>已存为预设 %1。</translation>
    </message>
    <message>
        <source>Save as a job file</source>
        <translation>存为任务文件</translation>
    </message>
    <message>
        <source>Saved as %1, which danlu-cli train runs.</source>
        <translation>已存为 %1，可用 danlu-cli train 运行。</translation>
    </message>
    <message>
        <source>Save as a preset...</source>
        <translation>存为预设……</translation>
    </message>
    <message>
        <source>Delete a preset</source>
        <translation>删除预设</translation>
    </message>
    <message>
        <source>Delete the preset %1?</source>
        <translation>要删除预设 %1 吗？</translation>
    </message>
    <message>
        <source>Save as a job file...</source>
        <translation>存为任务文件……</translation>
    </message>
    <message>
        <source>Open a job file or a setup...</source>
        <translation>打开任务文件或配置……</translation>
    </message>
    <message>
        <source>Choose a job file, a config or a saved training command</source>
        <translation>选择任务文件、配置文件或保存的训练命令</translation>
    </message>
    <message>
        <source>Presets and files</source>
        <translation>预设与文件</translation>
    </message>
    <message>
        <source>A way of drawing or photographing. Show it on 20 to 50 different subjects.</source>
        <translation>一种画法或摄影风格。准备 20 到 50 张内容各异的图。</translation>
    </message>
    <message>
        <source>One person, character or object, in 15 to 30 pictures from many sides.</source>
        <translation>一个人物、角色或物体。准备 15 到 30 张不同角度的图。</translation>
    </message>
    <message>
        <source>How someone sounds and speaks. One long, clean recording will do.</source>
        <translation>某个人的音色和说话方式。一段干净的长录音就够。</translation>
    </message>
    <message>
        <source>Trains on pieces of about 2 s</source>
        <translation>按约 2 秒的片段训练</translation>
    </message>
    <message>
        <source>Trains on pieces of about 1 s, for detail</source>
        <translation>按约 1 秒的片段训练，侧重细节</translation>
    </message>
    <message>
        <source>Trains at full length and half the area</source>
        <translation>按完整时长、一半画面面积训练</translation>
    </message>
    <message>
        <source>Trains both manner and timbre</source>
        <translation>语气节奏和音色都会训练</translation>
    </message>
    <message>
        <source>Your dataset holds only pictures, which suits the goals under Pictures.</source>
        <translation>你的数据集全是图片，适合“图片”一栏的目标。</translation>
    </message>
    <message>
        <source>Other</source>
        <translation>其他</translation>
    </message>
    <message>
        <source>Open...</source>
        <translation>打开……</translation>
    </message>
    <message>
        <source>Have settings already?</source>
        <translation>已有现成的设置？</translation>
    </message>
    <message>
        <source>Open a job file, or a setup from musubi-tuner, ai-toolkit, diffusion-pipe, OneTrainer or another trainer. It is read, never run.</source>
        <translation>可打开任务文件，或 musubi-tuner、ai-toolkit、diffusion-pipe、OneTrainer 等训练器的配置。只读取，不会执行。</translation>
    </message>
    <message>
        <source>Needs more RAM</source>
        <translation>内存不足</translation>
    </message>
    <message>
        <source>Does not fit</source>
        <translation>放不下</translation>
    </message>
    <message>
        <source>Fits · about %1</source>
        <translation>可以训练 · 约 %1</translation>
    </message>
    <message>
        <source>Another model</source>
        <translation>其他模型</translation>
    </message>
    <message>
        <source>A path, or a repository as owner/name</source>
        <translation>路径，或仓库名（作者/名称）</translation>
    </message>
    <message>
        <source>A miniature for learning the app. It draws only small shapes.</source>
        <translation>用来熟悉软件的微型模型，只会画小图形。</translation>
    </message>
    <message>
        <source>To download</source>
        <translation>可下载</translation>
    </message>
    <message>
        <source>Recommended</source>
        <translation>推荐</translation>
    </message>
    <message>
        <source>High noise only</source>
        <translation>只训练高噪</translation>
    </message>
    <message>
        <source>Learns layout and motion. One LoRA file, and no previews.</source>
        <translation>学习构图和动作。产出一个 LoRA 文件，没有预览。</translation>
    </message>
    <message>
        <source>Low noise only</source>
        <translation>只训练低噪</translation>
    </message>
    <message>
        <source>Learns faces and detail, in less memory. One LoRA file.</source>
        <translation>学习长相和细节，占用更少。产出一个 LoRA 文件。</translation>
    </message>
    <message>
        <source>High and low noise</source>
        <translation>高噪和低噪都训练</translation>
    </message>
    <message>
        <source>Two LoRA files, one for each of Wan 2.2&apos;s halves.</source>
        <translation>产出两个 LoRA 文件，分别用于 Wan 2.2 的两个模型。</translation>
    </message>
    <message>
        <source>Which half should learn?</source>
        <translation>训练高噪还是低噪？</translation>
    </message>
    <message>
        <source>Which model is this?</source>
        <translation>这是哪个模型？</translation>
    </message>
    <message>
        <source>Use this file</source>
        <translation>就用这个文件</translation>
    </message>
    <message>
        <source>Architecture</source>
        <translation>结构</translation>
    </message>
    <message>
        <source>Several models look alike inside, and a wrong guess would spoil the result. Say which this is.</source>
        <translation>有几个模型的内部结构相同，猜错会影响效果。请选择这是哪一个。</translation>
    </message>
    <message>
        <source>A file was found that fits, but so do files that would spoil the result. Is it the right one?</source>
        <translation>找到了一个结构相符的文件，但结构相同的文件未必通用。是这一个吗？</translation>
    </message>
    <message>
        <source>Several files fit. Choose the right one.</source>
        <translation>有多个文件相符，请选出正确的那个。</translation>
    </message>
    <message>
        <source>Part of this model was not found. Say where it is.</source>
        <translation>模型缺少一部分，请指出它的位置。</translation>
    </message>
    <message>
        <source>Choose it</source>
        <translation>就选它</translation>
    </message>
    <message>
        <source>Times for 30 items on</source>
        <translation>按 30 条素材估算：</translation>
    </message>
    <message>
        <source>For this goal and these cards, Danlu recommends %1.</source>
        <translation>按你的目标和显卡，推荐 %1。</translation>
    </message>
    <message>
        <source>Not downloaded yet. You can go on, and the job will wait for it.</source>
        <translation>尚未下载。可以先继续，任务会等下载完再开始。</translation>
    </message>
    <message>
        <source>This repository is not on this computer. Download it to see what it holds.</source>
        <translation>本机没有这个仓库，下载后才能识别其中的模型。</translation>
    </message>
    <message>
        <source>Show details</source>
        <translation>显示详情</translation>
    </message>
    <message>
        <source>Even the leanest plan needs this much:</source>
        <translation>最省的方案也需要这么多：</translation>
    </message>
    <message>
        <source>All %1 jobs fit. Estimated time in all: %2, ending %3.</source>
        <translation>%1 个任务都可以训练。预计共需 %2，%3 完成。</translation>
    </message>
    <message>
        <source>It fits, but not even one step can be done in that time. Allow more.</source>
        <translation>可以训练，但这点时间连一步都不够，请放宽时间。</translation>
    </message>
    <message>
        <source>When it ends</source>
        <translation>何时完成</translation>
    </message>
    <message>
        <source>What you get</source>
        <translation>训练产出</translation>
    </message>
    <message>
        <source>What trains</source>
        <translation>训练内容</translation>
    </message>
    <message>
        <source>%1 of %2 are left out. The Dataset step says why.</source>
        <translation>%2 条中有 %1 条不参与训练，原因见“数据集”一步。</translation>
    </message>
    <message>
        <source>%1, and %2 held out for validation</source>
        <translation>%1，另有 %2 条留作验证</translation>
    </message>
    <message>
        <source>Predicted end</source>
        <translation>预计完成</translation>
    </message>
    <message>
        <source>Waiting in the queue</source>
        <translation>排队等待</translation>
    </message>
    <message>
        <source>Getting ready</source>
        <translation>准备</translation>
    </message>
    <message>
        <source>Saving and validation</source>
        <translation>保存与验证</translation>
    </message>
    <message>
        <source>The folder %1/</source>
        <translation>文件夹 %1/</translation>
    </message>
    <message>
        <source>and the like for each other job</source>
        <translation>其余任务依此类推</translation>
    </message>
    <message>
        <source>%1, one every %2 steps</source>
        <translation>%1 次，每 %2 步一次</translation>
    </message>
    <message>
        <source>Kept</source>
        <translation>保留</translation>
    </message>
    <message>
        <source>As many as the disk holds</source>
        <translation>磁盘放得下就都保留</translation>
    </message>
    <message>
        <source>The newest %1</source>
        <translation>最新的 %1 个</translation>
    </message>
    <message>
        <source>Every LoRA; the newest %1 can resume</source>
        <translation>全部 LoRA；最新的 %1 个可续训</translation>
    </message>
    <message>
        <source>Pictures only</source>
        <translation>只用单帧</translation>
    </message>
    <message>
        <source>%1 s · %2 frames</source>
        <translation>%1 秒 · %2 帧</translation>
    </message>
    <message>
        <source>Clips are scaled to this area, each in its own shape.</source>
        <translation>视频会保持原有宽高比，缩放到这个面积。</translation>
    </message>
    <message>
        <source>pictures</source>
        <translation>单帧</translation>
    </message>
    <message>
        <source>Clip length</source>
        <translation>片段时长</translation>
    </message>
    <message>
        <source>Longer clips are cut into pieces of this length. Shorter ones train as they are.</source>
        <translation>更长的视频会切成这个长度的片段，更短的按原长训练。</translation>
    </message>
    <message>
        <source>Preview with Turbo, as most people generate</source>
        <translation>用 Turbo 预览（多数人用它出图）</translation>
    </message>
    <message>
        <source>%1 values to compare</source>
        <translation>对比 %1 个值</translation>
    </message>
    <message>
        <source>%1 frames will train.</source>
        <translation>实际按 %1 帧训练。</translation>
    </message>
    <message>
        <source>Learning</source>
        <translation>训练参数</translation>
    </message>
    <message>
        <source>Noise levels</source>
        <translation>噪声水平</translation>
    </message>
    <message>
        <source>Model files</source>
        <translation>模型文件</translation>
    </message>
    <message>
        <source>Show all settings</source>
        <translation>显示全部设置</translation>
    </message>
    <message>
        <source>This model has no setting of that name.</source>
        <translation>这个模型没有叫这个名字的设置。</translation>
    </message>
    <message>
        <source>Find: lr, dim, blocks_to_swap...</source>
        <translation>搜索：学习率、dim、swap……</translation>
    </message>
    <message>
        <source>To compare values, type several, such as 1e-4, 3e-4. Each becomes a job.</source>
        <translation>想对比参数？填多个值即可，如 1e-4, 3e-4，每个值各成一个任务。</translation>
    </message>
    <message>
        <source>How long to train</source>
        <translation>训练多久</translation>
    </message>
    <message>
        <source>ends %1</source>
        <translation>%1 完成</translation>
    </message>
    <message>
        <source>Done by</source>
        <translation>最晚完成于</translation>
    </message>
    <message>
        <source>Trains less, if that is what it takes.</source>
        <translation>来不及时会自动少训练一些。</translation>
    </message>
    <message>
        <source>Shortened to %1 steps.</source>
        <translation>已缩短为 %1 步。</translation>
    </message>
    <message>
        <source>There is time for all of it.</source>
        <translation>时间充足，无需缩短。</translation>
    </message>
    <message>
        <source>Bring back the last draft</source>
        <translation>找回上一份草稿</translation>
    </message>
    <message>
        <source>Queue %1 jobs</source>
        <translation>将 %1 个任务加入队列</translation>
    </message>
    <message>
        <source>Download and train</source>
        <translation>下载并训练</translation>
    </message>
    <message>
        <source>To start, complete the base model.</source>
        <translation>要开始训练，请先补全底模。</translation>
    </message>
    <message>
        <source>Samples an epoch: %1, most at %2</source>
        <translation>每轮 %1 个样本，多为 %2</translation>
    </message>
    <message>
        <source>A way of drawing, a film stock, a kind of light. Show it on many subjects.</source>
        <translation>一种画法、胶片质感或光影。素材的内容越多样越好。</translation>
    </message>
    <message>
        <source>The model&apos;s usual settings, or those that you import.</source>
        <translation>使用模型的常规设置，或你导入的设置。</translation>
    </message>
    <message>
        <source>Recommendation</source>
        <translation>推荐方案</translation>
    </message>
    <message>
        <source>Go on with the draft</source>
        <translation>继续编辑草稿</translation>
    </message>
    <message>
        <source>Drag to crop. A click or Space pauses, the arrow keys step, and I and O trim here.
With Ctrl, the arrow keys resize the crop; with Shift, they move it.</source>
        <translation>拖动可裁切画面。单击或按空格暂停，方向键逐帧查看，I、O 在此处设定起点和终点。
Ctrl 加方向键调整裁切框大小，Shift 加方向键移动裁切框。</translation>
    </message>
    <message>
        <source>Trains at up to %1 × %2</source>
        <translation>训练规格：最大 %1 × %2</translation>
    </message>
    <message>
        <source>The job can start once its dataset is prepared.</source>
        <translation>数据集整理完毕后才能开始训练。</translation>
    </message>
    <message>
        <source>The model halfway, and the checkpoints after it</source>
        <translation>中途的模型及其后的存档</translation>
    </message>
    <message>
        <source>You can no longer hear those steps, or train more.</source>
        <translation>删除后无法试听这些步的效果，也无法追加训练。</translation>
    </message>
    <message>
        <source>%1, one at each step</source>
        <translation>%1 次，每步一次</translation>
    </message>
    <message>
        <source>Train in full</source>
        <translation>完整训练</translation>
    </message>
    <message>
        <source>its turn comes after its Done by time</source>
        <translation>轮到它时已过最晚完成时间</translation>
    </message>
    <message>
        <source>Waits until its dataset is prepared</source>
        <translation>等待数据集整理完成</translation>
    </message>
    <message>
        <source>The download needs %1, and its disk has %2 free. Choose smaller files or another disk.</source>
        <translation>下载需要 %1，而所在磁盘只剩 %2。请选择更小的文件，或换一个磁盘。</translation>
    </message>
    <message>
        <source>Folder</source>
        <translation>文件夹</translation>
    </message>
    <message>
        <source>%1 file</source>
        <translation>%1 文件</translation>
    </message>
    <message>
        <source>Waits for its dataset</source>
        <translation>等待数据集</translation>
    </message>
    <message>
        <source>Too late to start</source>
        <translation>来不及开始</translation>
    </message>
    <message>
        <source>Saved as %1 files, one for each job, from %2 on.</source>
        <translation>已保存为 %1 个文件，每个任务一个，第一个是 %2。</translation>
    </message>
    <message>
        <source>Only %1 is to spare, so close other programs. If memory runs out, Danlu tries a leaner plan.</source>
        <translation>余量只有 %1，请关闭其他程序。万一不够，丹炉会尝试更省的方案。</translation>
    </message>
    <message>
        <source>Done by leaves only %1% of the time that this needs, so the result may be weak.</source>
        <translation>“最晚完成于”只留出所需时间的 %1%，效果可能不够。</translation>
    </message>
    <message>
        <source>The time under Done by has passed. Choose a later one.</source>
        <translation>“最晚完成于”的时间已过，请选择更晚的时间。</translation>
    </message>
    <message>
        <source>The download is predicted to last until %1, past the time under Done by.</source>
        <translation>预计要到 %1 才能下载完，已晚于“最晚完成于”的时间。</translation>
    </message>
    <message>
        <source>The devices are predicted to be busy until %1, past the time under Done by.</source>
        <translation>预计设备要到 %1 才空闲，已晚于“最晚完成于”的时间。</translation>
    </message>
    <message>
        <source>%1 (%2) will be downloaded first, and the job then starts by itself.</source>
        <translation>将先下载 %1（%2），完成后任务自动开始。</translation>
    </message>
    <message>
        <source>%1, if it runs at %2/s</source>
        <translation>%1（按 %2/s 估算）</translation>
    </message>
    <message>
        <source>Masks and preservation</source>
        <translation>遮罩与先验保持</translation>
    </message>
    <message>
        <source>Caption variants and flips</source>
        <translation>标签变体与翻转</translation>
    </message>
    <message>
        <source>Each job is shortened to %1%.</source>
        <translation>每个任务缩短到 %1%。</translation>
    </message>
    <message>
        <source>It could not start by then.</source>
        <translation>到那时还无法开始。</translation>
    </message>
    <message>
        <source>To start, choose a later time under Done by.</source>
        <translation>请先把“最晚完成于”改为更晚的时间。</translation>
    </message>
    <message>
        <source>To start, make room for the download, or choose another disk.</source>
        <translation>请先为下载腾出空间，或换一个磁盘。</translation>
    </message>
    <message>
        <source>Merge, combine or resize...</source>
        <translation>合并、组合或压缩…</translation>
    </message>
    <message>
        <source>LoRA tools...</source>
        <translation>LoRA 工具…</translation>
    </message>
    <message>
        <source>Writes a copy of the base model with the LoRAs added in. Use it for a program that cannot load them, or to train a new job on top of them.</source>
        <translation>把 LoRA 合并进底模，写出一份新模型。适用于无法加载 LoRA 的软件，或在其基础上训练新任务。</translation>
    </message>
    <message>
        <source>Makes one LoRA with the effect of several, each at its own strength. Use it to share a mix that works as a single file.</source>
        <translation>按各自的强度把多个 LoRA 组合成一个。适用于把调好的搭配作为单个文件分享。</translation>
    </message>
    <message>
        <source>Keeps the strongest part of a LoRA at a lower rank. Use it to make a file smaller, or to turn a LoKr or DoRA into a plain LoRA.</source>
        <translation>用更低的 Rank 保留 LoRA 中作用最强的部分。适用于缩小文件，或把 LoKr、DoRA 转成普通 LoRA。</translation>
    </message>
    <message>
        <source>Makes a LoRA from what a full finetune changed. Use it to share the finetune as a small file, or to apply it at another strength.</source>
        <translation>根据全量微调的改动提取 LoRA。适用于以小文件分享微调结果，或按其他强度使用它。</translation>
    </message>
    <message>
        <source>Choose</source>
        <translation>请选择</translation>
    </message>
    <message>
        <source>LoRA tools</source>
        <translation>LoRA 工具</translation>
    </message>
    <message>
        <source>Add another</source>
        <translation>再添加一个</translation>
    </message>
    <message>
        <source>Variant</source>
        <translation>规格</translation>
    </message>
    <message>
        <source>Rank</source>
        <translation>Rank（维度）</translation>
    </message>
    <message>
        <source>Largest error</source>
        <translation>最大误差</translation>
    </message>
    <message>
        <source>Save as</source>
        <translation>另存为</translation>
    </message>
    <message>
        <source>Start</source>
        <translation>开始</translation>
    </message>
    <message>
        <source>Merge into a base model</source>
        <translation>合并进底模</translation>
    </message>
    <message>
        <source>Combine several</source>
        <translation>组合多个 LoRA</translation>
    </message>
    <message>
        <source>Resize</source>
        <translation>压缩（降低 Rank）</translation>
    </message>
    <message>
        <source>Extract from a full finetune</source>
        <translation>从全量微调中提取</translation>
    </message>
    <message>
        <source>Any</source>
        <translation>不限</translation>
    </message>
    <message>
        <source>Takes the lowest rank that loses no more than this share of the change.</source>
        <translation>选用损失不超过改动量这一比例的最低 Rank。</translation>
    </message>
    <message>
        <source>A file or a folder</source>
        <translation>文件或文件夹</translation>
    </message>
    <message>
        <source>Finetuned model</source>
        <translation>微调后的模型</translation>
    </message>
    <message>
        <source>Only for a DoRA, or files with different layers</source>
        <translation>仅 DoRA 或所含的层不同的文件需要</translation>
    </message>
    <message>
        <source>Mask the subjects with a model...</source>
        <translation>用模型为主体生成遮罩…</translation>
    </message>
    <message>
        <source>Mask</source>
        <translation>遮罩</translation>
    </message>
    <message>
        <source>This mask moves with its clip. Remove it to paint one that stands still.</source>
        <translation>这个遮罩随视频运动。如需绘制静止的遮罩，请先移除它。</translation>
    </message>
    <message>
        <source>What lies under the veil does not train. Paint a subject to learn it without its background, or invert the mask and veil a watermark.</source>
        <translation>被遮住的部分不参与训练。涂出主体，即可只学主体而不学背景；也可以先反选，再遮住水印。</translation>
    </message>
    <message>
        <source>%1 One mask serves every frame of the file.</source>
        <translation>%1同一个遮罩用于该文件的所有帧。</translation>
    </message>
    <message>
        <source>Mask of %1</source>
        <translation>%1 的遮罩</translation>
    </message>
    <message>
        <source>Remove the mask</source>
        <translation>移除遮罩</translation>
    </message>
    <message>
        <source>Paint what trains</source>
        <translation>涂出要训练的部分</translation>
    </message>
    <message>
        <source>Veil</source>
        <translation>遮住</translation>
    </message>
    <message>
        <source>The right mouse button does the opposite, and the wheel changes the size.</source>
        <translation>鼠标右键的作用相反，滚轮可调整笔刷大小。</translation>
    </message>
    <message>
        <source>Brush size</source>
        <translation>笔刷大小</translation>
    </message>
    <message>
        <source>Invert</source>
        <translation>反选</translation>
    </message>
    <message>
        <source>Close without saving what you painted?</source>
        <translation>不保存绘制的内容就关闭吗？</translation>
    </message>
    <message>
        <source>Mask the subjects</source>
        <translation>为主体生成遮罩</translation>
    </message>
    <message>
        <source>Use this to teach a person or a thing without its background. A model writes a mask beside each picture and clip that has none. It runs on the CPU, so clips take a while.</source>
        <translation>适合只学人物或物体而不学背景的情况。模型会在每个没有遮罩的图片和视频旁写入遮罩。它在 CPU 上运行，处理视频需要一些时间。</translation>
    </message>
    <message>
        <source>Download %1 and mask</source>
        <translation>下载 %1 并生成遮罩</translation>
    </message>
    <message>
        <source>Make the masks</source>
        <translation>生成遮罩</translation>
    </message>
    <message>
        <source>Train only a part of the picture, such as a subject without its background</source>
        <translation>只训练画面的一部分，例如不含背景的主体</translation>
    </message>
    <message>
        <source>Use masks</source>
        <translation>使用遮罩</translation>
    </message>
    <message>
        <source>Mask...</source>
        <translation>遮罩…</translation>
    </message>
    <message>
        <source>Drag to crop. With Ctrl, the arrow keys resize the crop; with Shift, they move it.</source>
        <translation>拖动可裁切画面。Ctrl 加方向键调整裁切框大小，Shift 加方向键移动裁切框。</translation>
    </message>
    <message>
        <source>on %1</source>
        <translation>在 %1 上</translation>
    </message>
    <message>
        <source>%1 was not shut down</source>
        <translation>%1 未能关机</translation>
    </message>
    <message>
        <source>Finding out which files %1 lacks...</source>
        <translation>正在查看 %1 缺少哪些文件……</translation>
    </message>
    <message>
        <source>Sending to %1: %2 of %3</source>
        <translation>正在发送到 %1：%2 / %3</translation>
    </message>
    <message>
        <source>%1 is downloading the model: %2 of %3</source>
        <translation>%1 正在下载模型：%2 / %3</translation>
    </message>
    <message>
        <source>Nothing heard since %1</source>
        <translation>自 %1 起没有消息</translation>
    </message>
    <message>
        <source>cost about %1</source>
        <translation>花费约 %1</translation>
    </message>
    <message>
        <source>cost so far about %1</source>
        <translation>已花费约 %1</translation>
    </message>
    <message>
        <source>%1 still to fetch</source>
        <translation>还有 %1 待取回</translation>
    </message>
    <message>
        <source>Show the machine</source>
        <translation>查看机器</translation>
    </message>
    <message>
        <source>no GPU</source>
        <translation>无 GPU</translation>
    </message>
    <message>
        <source>%1 GPUs</source>
        <translation>%1 块 GPU</translation>
    </message>
    <message>
        <source>Looking at what is installed...</source>
        <translation>正在查看已安装的软件……</translation>
    </message>
    <message>
        <source>Packing Danlu&apos;s engine...</source>
        <translation>正在打包训练引擎……</translation>
    </message>
    <message>
        <source>Sending Danlu&apos;s engine: %1 of %2</source>
        <translation>正在发送训练引擎：%1 / %2</translation>
    </message>
    <message>
        <source>Installing it. If LibTorch and CUDA have to be downloaded there, this takes some minutes.</source>
        <translation>正在安装。如果那台机器需要下载 LibTorch 和 CUDA，会花几分钟。</translation>
    </message>
    <message>
        <source>Checking that the engine starts...</source>
        <translation>正在检查引擎能否启动……</translation>
    </message>
    <message>
        <source>%1 was not shut down, and may still cost money.</source>
        <translation>%1 未能关机，可能仍在计费。</translation>
    </message>
    <message>
        <source>%1 was told to shut down at %2. Check with its provider that it no longer costs money.</source>
        <translation>已于 %2 向 %1 发出关机命令。请到租用平台确认已停止计费。</translation>
    </message>
    <message>
        <source>Move to another machine...</source>
        <translation>移到其他机器…</translation>
    </message>
    <message>
        <source>This job has files on another machine that are not here yet, and only a listed job is fetched. Pause it first, or move it.</source>
        <translation>此任务还有文件在另一台机器上，而只有列表中的任务才会被取回。请先暂停或移动它。</translation>
    </message>
    <message>
        <source>Its folder on %1 goes too.</source>
        <translation>它在 %1 上的文件夹也会删除。</translation>
    </message>
    <message>
        <source>Deleting its folder on %1...</source>
        <translation>正在删除它在 %1 上的文件夹……</translation>
    </message>
    <message>
        <source>Its folder on %1 could not be deleted.</source>
        <translation>未能删除它在 %1 上的文件夹。</translation>
    </message>
    <message>
        <source>Delete it only here</source>
        <translation>只删除本机的</translation>
    </message>
    <message>
        <source>%1 does not answer. The job would go on from step %2, the last that is here in full, and what it has saved there since would never be fetched. If it still runs there, it is not stopped.</source>
        <translation>%1 没有响应。任务将从本机最新的完整存档（第 %2 步）继续，此后在那边保存的内容不会再取回。如果它仍在那边运行，也不会被停止。</translation>
    </message>
    <message>
        <source>Move to</source>
        <translation>移到</translation>
    </message>
    <message>
        <source>Move the job</source>
        <translation>移动任务</translation>
    </message>
    <message>
        <source>Then delete its folder there, with the earlier checkpoints</source>
        <translation>之后删除它在那边的文件夹（含较早的存档）</translation>
    </message>
    <message>
        <source>A job that runs is paused first, and goes on from the same step, on all of the new machine&apos;s cards. Keep the window open until it has moved.</source>
        <translation>训练中的任务会先暂停，再用新机器的全部显卡从同一步继续。移动完成前请不要关闭窗口。</translation>
    </message>
    <message>
        <source>Where should %1 go on?</source>
        <translation>在哪里继续 %1？</translation>
    </message>
    <message>
        <source>There is no other machine yet. Add one under Machines.</source>
        <translation>还没有其他机器，请到“机器”页面添加。</translation>
    </message>
    <message>
        <source>Move it anyway</source>
        <translation>仍然移动</translation>
    </message>
    <message>
        <source>Move</source>
        <translation>移动</translation>
    </message>
    <message>
        <source>This frees space on this computer only. The job&apos;s folder on its machine goes when the job is deleted.</source>
        <translation>这里只清理本机的空间。任务在那台机器上的文件夹会在删除任务时一并删除。</translation>
    </message>
    <message>
        <source>Not connected</source>
        <translation>未连接</translation>
    </message>
    <message>
        <source>%1 now</source>
        <translation>%1 当前状态</translation>
    </message>
    <message>
        <source>costs about %1</source>
        <translation>约需 %1</translation>
    </message>
    <message>
        <source>Saved %1. It holds no captions, prompts, paths, addresses or access tokens.</source>
        <translation>已保存 %1，其中不含标签、提示词、路径、地址或访问令牌。</translation>
    </message>
    <message>
        <source>Try now</source>
        <translation>立即重试</translation>
    </message>
    <message>
        <source>Move...</source>
        <translation>移动…</translation>
    </message>
    <message>
        <source>Keep it on</source>
        <translation>不要关机</translation>
    </message>
    <message>
        <source>Leave it there</source>
        <translation>取消移动</translation>
    </message>
    <message>
        <source>It moves to %1 once it has paused and all its files are here.</source>
        <translation>任务暂停且文件全部取回后，将移到 %1。</translation>
    </message>
    <message>
        <source>It moves to this computer once it has paused and all its files are here.</source>
        <translation>任务暂停且文件全部取回后，将移到本机。</translation>
    </message>
    <message>
        <source>Nothing heard from %1 since %2. Danlu keeps trying.</source>
        <translation>自 %2 起没有收到 %1 的消息，丹炉会继续尝试连接。</translation>
    </message>
    <message>
        <source>Its last files are still on %1.</source>
        <translation>最后一批文件还在 %1 上。</translation>
    </message>
    <message>
        <source>Fetching its last files from %1: %2 of %3. This goes on if you close the window.</source>
        <translation>正在从 %1 取回最后一批文件：%2 / %3。关闭窗口后也会继续。</translation>
    </message>
    <message>
        <source>%1 shuts down 10 minutes after this failure, unless a job runs there by then.</source>
        <translation>%1 将在这次失败的 10 分钟后关机，除非届时有任务在上面运行。</translation>
    </message>
    <message>
        <source>Setting up</source>
        <translation>正在安装</translation>
    </message>
    <message>
        <source>Connecting</source>
        <translation>正在连接</translation>
    </message>
    <message>
        <source>Connected</source>
        <translation>已连接</translation>
    </message>
    <message>
        <source>Out of reach</source>
        <translation>无法连接</translation>
    </message>
    <message>
        <source>Not set up</source>
        <translation>未安装</translation>
    </message>
    <message>
        <source>Another version</source>
        <translation>版本不同</translation>
    </message>
    <message>
        <source>No NVIDIA GPU was found there, so jobs would train on its CPU.</source>
        <translation>那台机器上没有找到 NVIDIA GPU，任务将用它的 CPU 训练。</translation>
    </message>
    <message>
        <source>Before the first job on these GPUs, check this machine. That also measures its speed.</source>
        <translation>首次用这些 GPU 训练前，请先检查这台机器，同时也会测出它的速度。</translation>
    </message>
    <message>
        <source>Shut it down once the last job&apos;s result is here</source>
        <translation>最后一个任务的结果取回后自动关机</translation>
    </message>
    <message>
        <source>Stop the set-up</source>
        <translation>停止安装</translation>
    </message>
    <message>
        <source>Check this machine</source>
        <translation>检查这台机器</translation>
    </message>
    <message>
        <source>Edit...</source>
        <translation>编辑…</translation>
    </message>
    <message>
        <source>Set it up again</source>
        <translation>重新安装</translation>
    </message>
    <message>
        <source>Remove from the list...</source>
        <translation>从列表中移除…</translation>
    </message>
    <message>
        <source>%1 an hour</source>
        <translation>每小时 %1</translation>
    </message>
    <message>
        <source>Look again</source>
        <translation>刷新</translation>
    </message>
    <message>
        <source>Connect</source>
        <translation>连接</translation>
    </message>
    <message>
        <source>Install this version there</source>
        <translation>安装当前版本</translation>
    </message>
    <message>
        <source>Set it up</source>
        <translation>安装引擎</translation>
    </message>
    <message>
        <source>Disk: %1 free</source>
        <translation>磁盘：可用 %1</translation>
    </message>
    <message>
        <source>for models: %1 free</source>
        <translation>模型磁盘：可用 %1</translation>
    </message>
    <message>
        <source>as last seen</source>
        <translation>上次连接时的数据</translation>
    </message>
    <message>
        <source>Remove %1 from the list? Nothing is deleted or shut down there. Its jobs stay in History, with all that has been fetched.</source>
        <translation>要从列表中移除 %1 吗？那台机器不会被关机，上面的文件也不会删除。它的任务和已取回的内容都保留在历史任务中。</translation>
    </message>
    <message>
        <source>Jobs that still run, wait or are being fetched there: %1. What they save from now on will never come here. If only its address has changed, edit it instead.</source>
        <translation>上面还有 %1 个任务在训练、排队或等待取回，它们此后保存的内容将无法取回。如果只是地址变了，请改用“编辑”。</translation>
    </message>
    <message>
        <source>Edit the machine</source>
        <translation>编辑机器</translation>
    </message>
    <message>
        <source>Add a machine</source>
        <translation>添加机器</translation>
    </message>
    <message>
        <source>A rented machine often gets a new address. Paste its new line, and its jobs stay with it.</source>
        <translation>租用的机器经常会换地址。粘贴新的登录指令即可，它的任务不受影响。</translation>
    </message>
    <message>
        <source>Paste the ssh line that your provider shows, or that you use yourself. Danlu then installs its engine there, in your home folder.</source>
        <translation>请粘贴租用平台给出的 ssh 登录指令，或你平时用的那一条。丹炉随后会把训练引擎安装到那台机器上你的主目录中。</translation>
    </message>
    <message>
        <source>The ssh line</source>
        <translation>ssh 登录指令</translation>
    </message>
    <message>
        <source>Currency</source>
        <translation>货币</translation>
    </message>
    <message>
        <source>Price per hour</source>
        <translation>每小时价格</translation>
    </message>
    <message>
        <source>Folder there</source>
        <translation>远程文件夹</translation>
    </message>
    <message>
        <source>For jobs and models. On a rented machine, choose one on its large disk.</source>
        <translation>用于存放任务和模型。租用的机器请选择数据盘上的文件夹。</translation>
    </message>
    <message>
        <source>Let it use my access token for that hub</source>
        <translation>允许它使用我在该平台的访问令牌</translation>
    </message>
    <message>
        <source>Only gated models need it. Whoever runs that machine could read it.</source>
        <translation>只有需要授权的模型才用得到。那台机器的管理者可能读到令牌。</translation>
    </message>
    <message>
        <source>Train on another machine</source>
        <translation>在另一台机器上训练</translation>
    </message>
    <message>
        <source>Add a workstation or a rented GPU that you can reach with ssh. Your datasets stay here, and results come back as they are saved.</source>
        <translation>添加一台能用 ssh 登录的工作站或租用的 GPU。数据集仍在本机编辑，训练结果一保存就会取回。</translation>
    </message>
    <message>
        <source>Add a machine...</source>
        <translation>添加机器…</translation>
    </message>
    <message>
        <source>Machines</source>
        <translation>机器</translation>
    </message>
    <message>
        <source>Is this %1?</source>
        <translation>这是 %1 吗？</translation>
    </message>
    <message>
        <source>This computer has not met %1 before. If its owner shows a fingerprint, check that it is this one.</source>
        <translation>本机从未连接过 %1。如果机器的提供方给出了指纹，请核对是否一致。</translation>
    </message>
    <message>
        <source>Trust it</source>
        <translation>信任</translation>
    </message>
    <message>
        <source>The key of %1 has changed</source>
        <translation>%1 的主机密钥变了</translation>
    </message>
    <message>
        <source>%1 shows another key than last time. That is usual for a new rental or a new system. If you know of neither, somebody may be posing as it, and would get your password and your data.</source>
        <translation>%1 的密钥与上次不同。重新租用或重装系统后这很常见；如果两者都不是，可能有人在冒充它，并会得到你的密码和数据。</translation>
    </message>
    <message>
        <source>Trust the new key</source>
        <translation>信任新密钥</translation>
    </message>
    <message>
        <source>Log in to %1</source>
        <translation>登录 %1</translation>
    </message>
    <message>
        <source>The password of %1. Danlu does not store it.</source>
        <translation>请输入 %1 的密码。丹炉不会保存密码。</translation>
    </message>
    <message>
        <source>Log in</source>
        <translation>登录</translation>
    </message>
    <message>
        <source>The passphrase of your key %1. Danlu does not store it.</source>
        <translation>请输入私钥 %1 的口令。丹炉不会保存口令。</translation>
    </message>
    <message>
        <source>%1 asks</source>
        <translation>%1 询问</translation>
    </message>
    <message>
        <source>Answer</source>
        <translation>回答</translation>
    </message>
    <message>
        <source>That was not accepted. Try again.</source>
        <translation>验证未通过，请重试。</translation>
    </message>
    <message>
        <source>No answer</source>
        <translation>没有响应</translation>
    </message>
    <message>
        <source>Check %1</source>
        <translation>检查 %1</translation>
    </message>
    <message>
        <source>Danlu trains small models of every kind on that machine&apos;s GPUs, and compares the results with its CPU&apos;s. This takes some minutes, and the results come at the end.</source>
        <translation>丹炉会在那台机器的 GPU 上训练各类小模型，并与它的 CPU 的结果比对。这需要几分钟，结果在结束时显示。</translation>
    </message>
    <message>
        <source>Checking %1...</source>
        <translation>正在检查 %1……</translation>
    </message>
    <message>
        <source>That machine trains correctly: all %1 checks passed.</source>
        <translation>那台机器可以正确训练：%1 项检查全部通过。</translation>
    </message>
    <message>
        <source>This computer has to stay on until then, though the window may be closed.</source>
        <translation>在此之前本机需要保持开机，窗口可以关闭。</translation>
    </message>
    <message>
        <source>On %1</source>
        <translation>在 %1 上</translation>
    </message>
    <message>
        <source>Sent from here</source>
        <translation>从本机发送</translation>
    </message>
    <message>
        <source>%1 files, %2, unless they are there</source>
        <translation>%1 个文件，%2（已有的不再发送）</translation>
    </message>
    <message>
        <source>Downloaded there</source>
        <translation>在那边下载</translation>
    </message>
    <message>
        <source>%1 from %2</source>
        <translation>%1，来自 %2</translation>
    </message>
    <message>
        <source>Predicted cost</source>
        <translation>预计费用</translation>
    </message>
    <message>
        <source>%1, at %2 an hour</source>
        <translation>%1（每小时 %2）</translation>
    </message>
    <message>
        <source>It needs up to %1 there, and that disk has %2 free. Make room, or choose another folder under Machines.</source>
        <translation>那边最多需要 %1，而该磁盘只剩 %2。请腾出空间，或在“机器”页面另选文件夹。</translation>
    </message>
    <message>
        <source>It does not answer now, so this plan is for its cards as last seen. The job is sent once it does.</source>
        <translation>它现在没有响应，方案按上次连接时的显卡规划。连上之后任务会自动发送。</translation>
    </message>
    <message>
        <source>On this computer, to be sent with the job</source>
        <translation>本机已有，随任务发送</translation>
    </message>
    <message>
        <source>To download there</source>
        <translation>需在那边下载</translation>
    </message>
    <message>
        <source>%1 has this model already.</source>
        <translation>%1 上已有这个模型。</translation>
    </message>
    <message>
        <source>%1 downloads this model when the job starts. It need not be on this computer.</source>
        <translation>任务开始时 %1 会自行下载这个模型，本机不必下载。</translation>
    </message>
    <message>
        <source>Looking at %1...</source>
        <translation>正在查看 %1……</translation>
    </message>
    <message>
        <source>Transfer</source>
        <translation>传输</translation>
    </message>
    <message>
        <source>Send and train</source>
        <translation>发送并训练</translation>
    </message>
    <message>
        <source>To start, add a machine with such cards, or choose one under Settings.</source>
        <translation>要开始训练，请添加一台有这些显卡的机器，或在“设置”一步选择机器。</translation>
    </message>
    <message>
        <source>%1 is out of reach, so this computer generates, which needs the base model here.</source>
        <translation>无法连接 %1，因此改由本机生成，这需要本机有底模。</translation>
    </message>
    <message>
        <source>Nothing heard from %1 since %2. Training needs no connection, and this page catches up by itself.</source>
        <translation>自 %2 起没有收到 %1 的消息。训练不依赖连接，连接恢复后本页会自动补上进度。</translation>
    </message>
    <message>
        <source>With sound</source>
        <translation>含声音</translation>
    </message>
    <message>
        <source>Picture only</source>
        <translation>仅画面</translation>
    </message>
    <message>
        <source>Also replace the words that were added before</source>
        <translation>同时替换之前加入的台词</translation>
    </message>
    <message>
        <source>No sound</source>
        <translation>没有声音</translation>
    </message>
    <message>
        <source>unreadable sound</source>
        <translation>声音无法读取</translation>
    </message>
    <message>
        <source>silent</source>
        <translation>无声</translation>
    </message>
    <message>
        <source>stereo</source>
        <translation>立体声</translation>
    </message>
    <message>
        <source>%1 channels</source>
        <translation>%1 声道</translation>
    </message>
    <message>
        <source>%1, with its sound</source>
        <translation>%1，含声音</translation>
    </message>
    <message>
        <source>%1, picture only</source>
        <translation>%1，仅画面</translation>
    </message>
    <message>
        <source>%1 with sound</source>
        <translation>%1 个含声音</translation>
    </message>
    <message>
        <source>%1 with sound, %2 picture only</source>
        <translation>%1 个含声音，%2 个仅画面</translation>
    </message>
    <message>
        <source>%1 picture only</source>
        <translation>%1 个仅画面</translation>
    </message>
    <message>
        <source>Add what is said to the captions, for a model that makes sound</source>
        <translation>把台词加入标签（适用于能生成声音的模型）</translation>
    </message>
    <message>
        <source>Sound</source>
        <translation>声音</translation>
    </message>
    <message>
        <source>%1, in the first dataset</source>
        <translation>%1（第一个数据集）</translation>
    </message>
    <message>
        <source>Mute (M)</source>
        <translation>静音（M）</translation>
    </message>
    <message>
        <source>Play with sound (M)</source>
        <translation>播放声音（M）</translation>
    </message>
    <message>
        <source>%1 does not answer, and no checkpoint is here in full. Once moved, the job keeps what was fetched, but cannot resume. If it still runs there, it is not stopped.</source>
        <translation>%1 没有响应，而本机还没有完整的存档。移动后，已取回的内容会保留，但任务无法恢复训练。如果它仍在那边运行，也不会被停止。</translation>
    </message>
    <message>
        <source>shuts down after its last job</source>
        <translation>最后一个任务结束后关机</translation>
    </message>
    <message>
        <source>Nothing comes from %1, which may still cost money</source>
        <translation>无法从 %1 取回内容，它可能仍在计费</translation>
    </message>
    <message>
        <source>%1 stays on. If you pay by the hour, stop it on its provider&apos;s page.</source>
        <translation>%1 仍保持开机。如果按小时计费，请到租用平台关机。</translation>
    </message>
    <message>
        <source>Nothing heard from %1 since %2. The job trains on until the pause gets through, and Danlu keeps trying.</source>
        <translation>自 %2 起没有收到 %1 的消息。暂停命令送达之前任务会继续训练，丹炉会继续尝试连接。</translation>
    </message>
    <message>
        <source>It works in ComfyUI</source>
        <translation>能在 ComfyUI 中正常使用</translation>
    </message>
    <message>
        <source>Nearly every single file of MiniMax-H3 is of this kind.</source>
        <translation>MiniMax-H3 的单文件模型几乎都属于这一种。</translation>
    </message>
    <message>
        <source>It was made from the makers&apos; shards</source>
        <translation>由官方分片直接合并而成</translation>
    </message>
    <message>
        <source>Those order queries, keys and values differently, and give only noise in ComfyUI.</source>
        <translation>其 q、k、v 的排列顺序不同，在 ComfyUI 中只会生成噪声。</translation>
    </message>
</context>
</TS>
